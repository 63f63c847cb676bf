"""One label for each conversation, from the best source that has given one."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np

from secondear.features.validation.analysis.scales import point_between
from secondear.records.calibration import CALIBRATED
from secondear.records.direction import better_by_name
from secondear.records.errors import InputError
from secondear.records.labels import CASCADE, PATTERNS, SMALL, Label, LabelOrigin, Target
from secondear.records.score import Metric, Source
from secondear.records.scored import ScoredConversation
from secondear.records.selection import as_number, field_name

_NO_TEACHERS = (SMALL, CASCADE, PATTERNS, "builtin")
_PASS_FAIL = {"pass": 1, "passed": 1, "fail": 0, "failed": 0}
_FEW = 0.1  # a default threshold that leaves a smaller share on one side gives way to the median


def is_disputed(values: Iterable[float], metric: Metric) -> bool:
    """Whether the values are more than a point apart, as in a rating round. On pass/fail, any gap counts."""
    given = list(values)
    return max(given) - min(given) > point_between(metric.low or 0, metric.high or 1)


@dataclass(kw_only=True)
class Labelling:
    name: str
    teachers: Sequence[str] = ()  # with none, every large judge
    disputed: int = 0  # disputes that no person has settled
    wordless: int = 0
    takes_recordings: bool = False  # even those with no transcript
    metric: Metric | None = None  # where a source defines it
    sources: dict[str, Source] = field(default_factory=dict)  # of the large judges
    _seen: set[str] = field(default_factory=set)

    def labels(self, conversations: Iterable[ScoredConversation]) -> list[Label]:
        return [label for scored in conversations if (label := self._label(scored))]

    def why_none(self) -> InputError:
        if self.disputed or self.wordless:
            return InputError(
                f"No label can be used: {self.disputed:,} are disputed, and {self.wordless:,} have no "
                'transcript. Finish the rating round, or add transcripts with "secondear run --transcribe".'
            )
        by = f" by {', '.join(self.teachers)}" if self.teachers else ""
        return InputError(
            f'--label: nothing has a number or a yes or no for "{self.name}"{by}; use one of '
            f'{", ".join(sorted(self._seen)[:60])}, or get labels with "secondear label panel"'
        )

    def target(self, labels: Sequence[Label], threshold: float | None) -> Target:
        values = np.array([label.value for label in labels])
        known = self.metric or Metric(name=self.name)
        low = min(float(values.min()), known.low if known.low is not None else np.inf)
        high = max(float(values.max()), known.high if known.high is not None else -np.inf)
        better = known.better or better_by_name(self.name) or "higher"
        metric = replace(known, low=low, high=high, better=better)
        if np.isin(values, (0, 1)).all() and (known.high or 1) == 1:
            metric = replace(metric, low=0, high=1)
            return Target(metric=metric, is_binary=True, cut=0.5, flags_low=bool(known.definition))
        target = Target(
            metric=metric,
            is_binary=False,
            cut=(low + high) / 2 if threshold is None else threshold,
            flags_low=better == "higher",
        )
        if threshold is None and not _FEW <= target.flagged(values).mean() <= 1 - _FEW:
            levels, counts = np.unique(values, return_counts=True)
            place = int(np.abs(counts.cumsum() - len(values) / 2).argmin())
            target = replace(target, cut=float(levels[place : place + 2].mean()))
        return target

    def teacher(self, labels: Sequence[Label]) -> str | None:
        """Names the judge that is closest to the labels, among those that scored the most conversations."""
        counts = Counter(name for label in labels for name in label.by_model)
        distance = Counter[str]()
        for label in labels:
            distance.update({name: abs(value - label.value) for name, value in label.by_model.items()})
        busy = [name for name, count in counts.items() if 2 * count > max(counts.values())]
        return min(busy, key=lambda name: distance[name] / counts[name], default=None)

    def _label(self, scored: ScoredConversation) -> Label | None:
        said: dict[str, dict[str, float]] = {"reviewer": {}, "person": {}, "judge": {}, "data": {}}
        costs: dict[str, float | None] = {}
        for assessment in scored.assessments:
            if assessment.repeat:
                continue
            self._seen.update(score.metric for score in assessment.scores)
            value = next((score.value for score in assessment.scores if score.metric == self.name), None)
            if value is not None and self._accepts(assessment.source):
                kind = assessment.source.kind if assessment.source.kind in said else "data"
                said[kind][assessment.source.name] = value
                costs[assessment.source.name] = assessment.details.get("cost_usd")
        fields = scored.conversation.fields()
        self._seen.update(name for name, value in fields.items() if not isinstance(value, str))
        stated = fields.get(field_name(self.name, fields), "")
        if (number := _PASS_FAIL.get(str(stated).lower(), as_number(stated, truths=True))) is not None:
            said["data"] = {"attribute": number}
        if not (chosen := self._chosen(said)):
            return None
        has_words = any(turn.text for turn in scored.conversation.transcript)
        if not (has_words or (self.takes_recordings and scored.conversation.tracks)):
            self.wordless += 1
            return None
        value, origin, by = chosen
        return Label(
            conversation=scored.conversation,
            value=value,
            origin=origin,
            by=tuple(by),
            by_model=said["judge"],
            cost_usd=costs,
            pattern_hit=bool(scored.scores.get("perceived_errors")),
        )

    def _chosen(
        self, said: Mapping[str, Mapping[str, float]]
    ) -> tuple[float, LabelOrigin, Iterable[str]] | None:
        metric = self.metric or Metric(name=self.name)
        if people := said["reviewer"] or said["person"]:
            mean = fmean(people.values())
            is_vote = set(people.values()) <= {0, 1} and (metric.high or 1) == 1
            if is_vote and mean == 0.5:
                self.disputed += 1
                return None
            return round(mean) if is_vote else mean, "person", people
        if said["data"] and not self.teachers:
            return fmean(said["data"].values()), "data", said["data"]
        if not (models := said["judge"]):
            return None
        if is_disputed(models.values(), metric):
            self.disputed += 1
            return None
        return fmean(models.values()), "model", models

    def _accepts(self, source: Source) -> bool:
        """Whether this source's scores may be labels. If so, records it and its definition of the metric."""
        if source.kind == "judge":
            named = {source.name, source.name.rpartition("/")[0]} & {*self.teachers}
            is_large = not (source.name.startswith(_NO_TEACHERS) or source.name.endswith(CALIBRATED))
            if not (named if self.teachers else is_large):
                return False
            self.sources[source.name] = source
        source_metric = next((metric for metric in source.metrics if metric.name == self.name), None)
        if source_metric and not (self.metric and self.metric.definition):
            self.metric = source_metric
        if source_metric and self.metric and source_metric.definition not in (None, self.metric.definition):
            raise InputError(
                f'"{self.name}" was asked in two wordings, which cannot be pooled; score them again, or pick '
                "with --where, --since or --teacher"
            )
        return True
