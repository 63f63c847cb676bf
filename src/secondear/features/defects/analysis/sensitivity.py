"""Who notices which planted defect, on which dimension."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from secondear.features.defects.analysis.clips import PEOPLE, SCREENS, Clip, Family, Listener, Opinions
from secondear.records.conversation import Failure
from secondear.records.estimate import Estimate
from secondear.records.planted import DEFECTS, SEVERITIES
from secondear.records.settings import Sensitivity
from secondear.records.view import View
from secondear.stats import intervals
from secondear.stats.arrays import TIE, codes
from secondear.stats.differences import Share, difference, paired_correlation

Comparison: TypeAlias = Literal["non_inferior", "worse", "inconclusive"]

_LEAST_CLIPS = 5  # on fewer, the interval is too narrow
_MOST_TIMES_MORE = 200
_UNRATED = Estimate(reason="people have not rated these clips")
_NOT_AGAIN = "no original was scored twice"


@dataclass(frozen=True, kw_only=True)
class ListeningTrial:
    clip: Clip
    family: int
    noticed: bool
    scores: tuple[float, float] | None = None  # of the original and of the damaged clip


@dataclass(frozen=True, kw_only=True)
class Cell:
    defect: str
    source: str
    kind: Literal["people", "judge", "screen"]
    dimension: str
    recall: Estimate
    by_severity: dict[str, Estimate]
    mean_fall: Estimate  # of the score, which shows a fall too small to count as noticing
    false_alarms: Estimate  # on the originals
    hears: bool | None  # recall is shown to exceed the false alarms; None where those are unknown
    against_people: Estimate = _UNRATED
    verdict: Comparison | None = None
    more_clips: int | None = None  # to settle an inconclusive verdict, if the shares stay as they are


@dataclass(frozen=True, kw_only=True)
class Route:
    judge: str
    defect: str
    heard: bool
    to_people: bool
    reason: str


@dataclass(frozen=True, kw_only=True)
class SensitivityResult:
    VIEW: ClassVar[View] = View("defects", module="views.sensitivity_page")

    results: list[Cell]
    routing: list[Route]
    originals: int
    damaged: int
    stored: bool = False
    warnings: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    _trials: Mapping[tuple[str, str, str], Sequence[ListeningTrial]] = field(default_factory=dict, repr=False)
    _families: Sequence[Family] = field(default=(), repr=False)

    def examples(self, cell: Cell) -> Iterator[tuple[ListeningTrial, Clip]]:
        """Yields the cell's trials, each with its original."""
        for trial in self._trials[cell.defect, cell.source, cell.dimension]:
            yield from ((trial, original) for original in self._families[trial.family].originals[:1])


@dataclass(frozen=True)
class Study:
    families: Sequence[Family]
    opinions: Opinions
    limits: Sensitivity

    def result(self, always_reviewed: Sequence[str]) -> SensitivityResult:
        defects = {clip.defect for family in self.families for clip in family.damaged}
        listeners = sorted(
            self.opinions.scores, key=lambda listener: (listener.kind != "people", listener.name)
        )
        cells = []
        by_cell = {}
        for defect in sorted(defects, key=_in_order_of(DEFECTS)):
            trials = {}
            for listener in [*listeners, SCREENS]:
                if listener_trials := list(self._trials(listener, defect)):
                    trials[listener] = listener_trials
            of_people = {
                listener.dimension: rated for listener, rated in trials.items() if listener.kind == "people"
            }
            keenest = max(of_people.values(), key=lambda rated: _share(rated).value, default=[])
            for listener, listener_trials in trials.items():
                cell = self._cell(listener, defect, listener_trials)
                people_trials = keenest if listener is SCREENS else of_people.get(listener.dimension, [])
                cells.append(
                    cell if listener.name == PEOPLE else self._compared(cell, listener_trials, people_trials)
                )
                by_cell[defect, listener.name, listener.dimension] = listener_trials
        return SensitivityResult(
            results=cells,
            routing=list(self._routes(cells, always_reviewed)),
            originals=len(self.families),
            damaged=sum(len(family.damaged) for family in self.families),
            _trials=by_cell,
            _families=self.families,
        )

    def _trials(self, listener: Listener, defect: str) -> Iterator[ListeningTrial]:
        scores = self.opinions.scores.get(listener, {})
        for number, family in enumerate(self.families):
            before = [score for original in family.originals for score in scores.get(original, ())]
            for clip in (clip for clip in family.damaged if clip.defect == defect):
                if (
                    listener is SCREENS
                    and defect in DEFECTS
                    and (flagged := clip.is_flagged(defect)) is not None
                ):
                    yield ListeningTrial(clip=clip, family=number, noticed=flagged)
                elif before and clip in scores:
                    pair = before[0], scores[clip][0]
                    yield ListeningTrial(
                        clip=clip, family=number, noticed=self._fell(listener, *pair), scores=pair
                    )

    def _false_alarms(self, listener: Listener, defect: str) -> Iterator[ListeningTrial]:
        scores = self.opinions.scores.get(listener, {})
        for number, family in enumerate(self.families):
            given = [score for original in family.originals for score in scores.get(original, ())]
            alarms: list[bool] = []
            if listener is SCREENS:
                flags = (original.is_flagged(defect) for original in family.originals)
                alarms = [flagged for flagged in flags if flagged is not None][:1]
            elif len(given) > 1:  # either could have been the first
                alarms = [self._fell(listener, *given[:2]), self._fell(listener, *given[1::-1])]
            elif given and listener.name == "builtin":  # it gives the same sound the same score
                alarms = [False]
            yield from (
                ListeningTrial(clip=family.originals[0], family=number, noticed=noticed) for noticed in alarms
            )

    def _fell(self, listener: Listener, before: float, after: float) -> bool:
        return before - after >= self.limits.least_drop * self.opinions.scales[listener].point - TIE

    def _cell(self, listener: Listener, defect: str, trials: Sequence[ListeningTrial]) -> Cell:
        alarms = list(self._false_alarms(listener, defect))
        severities = sorted(
            {trial.clip.severity for trial in trials if trial.clip.severity}, key=_in_order_of(SEVERITIES)
        )
        return Cell(
            defect=defect,
            source=listener.name,
            kind=listener.kind,
            dimension=listener.dimension,
            recall=_estimate(trials),
            by_severity={
                name: _estimate(trial for trial in trials if trial.clip.severity == name)
                for name in severities
            },
            mean_fall=_mean_fall(trials),
            false_alarms=_estimate(alarms) if alarms else Estimate(reason=_NOT_AGAIN),
            hears=(difference(_share(trials), _share(alarms), len(trials)).low or 0) > 0 if alarms else None,
        )

    def _compared(
        self, cell: Cell, trials: Sequence[ListeningTrial], of_people: Sequence[ListeningTrial]
    ) -> Cell:
        """Adds to `cell` how the listener compares with people, on the clips that both scored."""
        people_by_clip = {trial.clip: trial for trial in of_people}
        if not (trials := [trial for trial in trials if trial.clip in people_by_clip]):
            return cell
        sides = (trials, [people_by_clip[trial.clip] for trial in trials])
        correlation = paired_correlation(*(np.array([trial.noticed for trial in side]) for side in sides))
        shares = [_share(side) for side in sides]

        def gap(count: int) -> Estimate:
            first, second = (replace(share, n=share.n * count / len(trials)) for share in shares)
            return difference(first, second, count, correlation)

        verdict = self._verdict(gap(len(trials)))
        counts = sorted({ceil(len(trials) * times) for times in np.geomspace(1, _MOST_TIMES_MORE, 150)})
        enough = (count for count in counts if self._verdict(gap(count)) != "inconclusive")
        more = next((count - len(trials) for count in enough), None) if verdict == "inconclusive" else None
        return replace(cell, against_people=gap(len(trials)), verdict=verdict, more_clips=more)

    def _verdict(self, gap: Estimate) -> Comparison:
        if (gap.n or 0) < _LEAST_CLIPS:
            return "inconclusive"
        if (gap.low or 0) > -self.limits.margin:
            return "non_inferior"
        return "worse" if (gap.high or 0) < 0 else "inconclusive"

    def _routes(self, cells: Sequence[Cell], always_reviewed: Sequence[str]) -> Iterator[Route]:
        groups: dict[tuple[str, str], list[Cell]] = {}
        for cell in cells:
            if cell.kind == "judge":
                groups.setdefault((cell.source, cell.defect), []).append(cell)
        for (judge, defect), group in groups.items():
            best = max(group, key=lambda cell: (not self._doubt(cell), cell.recall.low))
            doubt = self._doubt(best)
            always = defect in always_reviewed
            reason = doubt or f"It hears this on {best.dimension}"
            if always and not doubt:
                reason += ", but the settings always send it to people"
            yield Route(
                judge=judge,
                defect=defect,
                heard=not doubt,
                to_people=bool(doubt) or always,
                reason=f"{reason}.",
            )

    def _doubt(self, cell: Cell) -> str | None:
        if (cell.recall.low or 0) < self.limits.least_recall:
            return f"It is not shown to notice {self.limits.least_recall:.0%} of these or more"
        if cell.hears is None:
            return f"Its own noise is unknown: {_NOT_AGAIN}"
        if not cell.hears:
            return "Its scores fall as often by chance"
        if cell.verdict == "worse":
            return "It notices fewer than people do"
        if cell.verdict == "inconclusive":
            return "It is not shown to do as well as people"
        return None


def _in_order_of(known: Iterable[str]) -> Callable[[str], tuple[int, str]]:
    """A sort key that puts any other names last."""
    places = {name: place for place, name in enumerate(known)}
    return lambda name: (places.get(name, len(places)), name)


def _counts(trials: Iterable[ListeningTrial]) -> tuple[np.ndarray, np.ndarray]:
    """Counts hits and trials by original, since clips of one call are not independent."""
    families, noticed = np.array([(trial.family, trial.noticed) for trial in trials]).T
    return np.bincount(codes(families), noticed), np.bincount(codes(families)).astype(float)


def _estimate(trials: Iterable[ListeningTrial]) -> Estimate:
    return intervals.share(*_counts(trials))


def _share(trials: Sequence[ListeningTrial]) -> Share:
    hits, counts = _counts(trials)
    return Share(float(hits.sum() / counts.sum()), intervals.effective_n(hits, counts))


def _mean_fall(trials: Sequence[ListeningTrial]) -> Estimate:
    falls: dict[int, list[float]] = {}
    for trial in trials:
        if trial.scores:
            falls.setdefault(trial.family, []).append(trial.scores[0] - trial.scores[1])
    if not falls:
        return Estimate(reason="a screen gives no score")
    return intervals.mean(np.array([np.mean(family_falls) for family_falls in falls.values()]))
