"""How a small judge did on held-out labels, and which way of judging is the cheapest that will do."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import ClassVar

import numpy as np

from secondear.records.conversation import Failure
from secondear.records.estimate import Estimate
from secondear.records.labels import PATTERNS, Distilled, Label, Target, Thresholds
from secondear.records.result import Result
from secondear.records.view import View
from secondear.stats.arrays import Floats, Indexes, Mask, codes
from secondear.stats.bootstrap import Bootstrap, Means, Statistic
from secondear.stats.cascade import Cases
from secondear.stats.picking import Auc
from secondear.stats.ranks import Spearman

USD_PER_CPU_HOUR = 0.05
_BIN_EDGES = (0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1)
_RESAMPLES = 2000
_ONE_CLASS = "the labels are all on one side"


@dataclass(frozen=True, kw_only=True)
class Bin:
    predicted: float
    observed: Estimate


@dataclass(frozen=True, kw_only=True)
class Quality:
    auc: Estimate
    precision: Estimate
    recall: Estimate
    accuracy: Estimate
    brier: Estimate
    calibration_gap: Estimate  # the mean chance, less the share that was flagged
    calibration: list[Bin]
    spearman: Estimate | None = None  # this and the next are set only for a rated metric
    mean_absolute_error: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class Option:
    """A way of judging. Its figures are measured against the large judge, or the labels if there is none."""

    name: str
    agreement: Estimate
    recall: Estimate
    escalated: Estimate | None = None
    usd_per_1000: float | None
    good_enough: bool


@dataclass(frozen=True, kw_only=True)
class DistillResult(Result):
    VIEW: ClassVar[View] = View("distill", "distill.html")

    judge: str
    fingerprint: str
    path: Path
    flags: str
    features: str
    cross_validation: dict[str, float]  # for choosing only: the best of several tries is too high
    labels: dict[str, int]  # by origin
    trained_on: int
    flag_above: float
    test: Quality
    baselines: dict[str, Quality]
    agreement_with_teacher: Estimate
    agreement_with_people: Estimate
    teacher: str | None
    max_loss: float
    max_missed: float
    thresholds: Thresholds
    options: list[Option]
    cheapest: str
    warnings: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)


def groups_of(labels: Sequence[Label]) -> Indexes:
    return codes(np.array([label.group for label in labels]))


def cases_of(labels: Sequence[Label], chance: Floats, target: Target, teacher: str | None) -> Cases:
    """Returns the cases for a cascade.

    The teacher's score is the reference, even where people overruled it.
    """
    values = np.array([label.by_model.get(teacher or "", label.value) for label in labels])
    return Cases(
        chance=chance,
        pattern_hit=np.array([label.pattern_hit for label in labels]),
        flagged=target.flagged(values),
        groups=groups_of(labels),
    )


@dataclass(frozen=True, kw_only=True)
class HeldOutTest:
    """A small judge's answers on labels that it never saw."""

    labels: Sequence[Label]
    chance: Floats
    scores: Floats
    distilled: Distilled
    base_rate: float  # of the training labels
    teacher: str | None
    seed: int

    @cached_property
    def _cases(self) -> Cases:
        return cases_of(self.labels, self.chance, self.distilled.target, None)

    @cached_property
    def _teachers_cases(self) -> Cases:
        return cases_of(self.labels, self.chance, self.distilled.target, self.teacher)

    @cached_property
    def _said(self) -> dict[str, Mask]:
        return {
            "majority": np.full(len(self.labels), self.base_rate > 0.5),
            PATTERNS: self._cases.pattern_hit,
            "small": self.chance >= self.distilled.flag_above,
        }

    def of_small_judge(self) -> Quality:
        quality = self._quality(self.chance, self._said["small"])
        if self.distilled.target.is_binary:
            return quality
        values = np.array([label.value for label in self.labels])
        items = np.arange(len(self.labels))
        spearman = self._estimate(Spearman(items, self.scores, values, len(items)), (-1, 1))
        metric = self.distilled.target.metric
        widest = float(np.ptp([metric.low or 0, metric.high or 0, *values]))
        error = self._estimate(Means(items, np.abs(self.scores - values), len(items)), (0, widest))
        return replace(quality, spearman=spearman, mean_absolute_error=error)

    def baselines(self) -> dict[str, Quality]:
        return {
            "majority": self._quality(np.full(len(self.labels), self.base_rate), self._said["majority"]),
            PATTERNS: self._quality(self._said[PATTERNS].astype(float), self._said[PATTERNS]),
        }

    def agreement(self, with_people: bool) -> Estimate:
        among = np.array(
            [
                label.origin == "person" if with_people else self.teacher in label.by_model
                for label in self.labels
            ]
        )
        if not among.any():
            return Estimate(
                reason=f"no held-out label is known to be a {'person' if with_people else 'model'}'s"
            )
        cases = self._cases if with_people else self._teachers_cases
        return cases.share(self._said["small"] == cases.flagged, among)

    def options(self, cpu_s_each: float, max_loss: float, max_missed: float) -> list[Option]:
        cases = self._teachers_cases
        small_usd = 1000 * cpu_s_each / 3600 * USD_PER_CPU_HOUR
        large_usd = self._teachers_usd_per_1000()

        def option(
            name: str, said: Mask, usd: float | None, is_good: bool, asked: Mask | None = None
        ) -> Option:
            return Option(
                name=name,
                agreement=cases.share(said == cases.flagged),
                recall=cases.share(said, cases.flagged),
                escalated=None if asked is None else cases.share(asked),
                usd_per_1000=usd,
                good_enough=is_good,
            )

        options = [
            option(name, said, small_usd if name == "small" else 0.0, cases.keeps(said, max_loss, max_missed))
            for name, said in self._said.items()
        ]
        said, asked = cases.answers(self.distilled.thresholds)
        # The cascade's limits were shown to hold on the training labels. They stand unless these refute them.
        lost = cases.share(said != cases.flagged).low
        missed = cases.share(~said, cases.flagged).low
        holds = (lost or 0) <= max_loss and (missed or 0) <= max_missed
        usd = None if large_usd is None else small_usd + float(asked.mean()) * large_usd
        if not asked.all():
            options.append(option("cascade", said, usd, holds, asked))
        itself = Estimate(value=1, n=len(said), reason="it is the reference")
        name = self.teacher or "labelling all"
        return [
            *options,
            Option(name=name, agreement=itself, recall=itself, usd_per_1000=large_usd, good_enough=True),
        ]

    def _teachers_usd_per_1000(self) -> float | None:
        costs = [
            cost for label in self.labels if (cost := label.cost_usd.get(self.teacher or "")) is not None
        ]
        return 1000 * fmean(costs) if costs else None

    def _quality(self, chance: Floats, said: Mask) -> Quality:
        cases = self._cases
        items = np.arange(len(chance))
        error = chance - cases.flagged
        place = np.digitize(chance, _BIN_EDGES[1:-1])
        return Quality(
            auc=self._estimate(Auc(chance, cases.flagged), (0, 1)),
            precision=cases.share(cases.flagged, said) if said.any() else Estimate(reason="it flags nothing"),
            recall=cases.share(said, cases.flagged),
            accuracy=cases.share(said == cases.flagged),
            brier=self._estimate(Means(items, error**2, len(items)), (0, 1)),
            calibration_gap=self._estimate(Means(items, error, len(items)), (-1, 1)),
            calibration=[
                Bin(
                    predicted=float(chance[place == n].mean()),
                    observed=cases.share(cases.flagged, place == n),
                )
                for n in np.unique(place)
            ],
        )

    def _estimate(self, statistic: Statistic, ends: tuple[float, float]) -> Estimate:
        draws = Bootstrap(self._cases.groups, _RESAMPLES, self.seed, "user")(statistic)[0]
        return draws.estimate(len(self.labels), ends, _ONE_CLASS)


def cheapest_of(options: Sequence[Option]) -> str:
    """Names the cheapest option that is good enough.

    Among unknown costs the first wins, since the options are listed cheapest first.
    """
    good = [option for option in options if option.good_enough]
    return min(
        good, key=lambda option: float("inf") if option.usd_per_1000 is None else option.usd_per_1000
    ).name
