"""Planted clips beside their originals, and what each listener said of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Literal

import numpy as np

from secondear.audio.spans import Span
from secondear.features.validation.analysis.scales import on_scale, people_scale
from secondear.pipeline.summary.splits import label
from secondear.records.planted import UNDAMAGED
from secondear.records.ratings import Scale
from secondear.records.scored import ScoredConversation

PEOPLE = "people"
_NEAR_S = 0.3


@dataclass(frozen=True, order=True)
class Listener:
    kind: Literal["people", "judge", "screen"]
    name: str
    dimension: str


SCREENS = Listener("screen", "screens", "signal")


@dataclass(frozen=True, eq=False)
class Clip:
    scored: ScoredConversation

    @cached_property
    def _fields(self) -> Mapping[str, object]:
        return self.scored.conversation.fields()

    @property
    def defect(self) -> str:
        name = str(self._fields.get("defect", UNDAMAGED)).strip().lower().replace(" ", "_").replace("-", "_")
        return UNDAMAGED if name in ("original", "clean", "control") else name

    @property
    def severity(self) -> str | None:
        return str(self._fields["severity"]) if "severity" in self._fields else None

    @property
    def original(self) -> str:
        return label(self.scored.conversation.fields().get("original", self.scored.id))

    @property
    def family(self) -> str:
        return str(self._fields.get("original_hash") or self.original)

    @property
    def span_s(self) -> Span | None:
        try:
            return float(str(self._fields["start_s"])), float(str(self._fields["end_s"]))
        except (KeyError, ValueError):
            return None

    def is_flagged(self, defect: str) -> bool | None:
        """Tells whether a screen flagged the defect, near its place if known. None if it was not measured."""
        if "duration_s" not in self.scored.scores:
            return None
        start_s, end_s = self.span_s or (0, np.inf)
        spans = (moment.span_s for moment in self.scored.moments if moment.kind == defect)
        return any(a < end_s + _NEAR_S and b > start_s - _NEAR_S for a, b in spans)


@dataclass(frozen=True)
class Family:
    originals: Sequence[Clip]  # the undamaged copy first, then the call itself
    damaged: Sequence[Clip]


def families_of(damaged: Iterable[Clip], undamaged: Iterable[Clip]) -> list[Family]:
    by_name: dict[str, list[Clip]] = defaultdict(list)
    for clip in undamaged:
        for name in {clip.family, clip.scored.conversation.key, clip.scored.id}:
            by_name[name].append(clip)
    groups: dict[str, list[Clip]] = defaultdict(list)
    for clip in damaged:
        groups[clip.family].append(clip)
    families = []
    for name, clips in sorted(groups.items()):
        parent = next(filter(None, (clip.scored.conversation.parent for clip in clips)), clips[0].original)
        originals = sorted(
            {*by_name[name], *by_name[parent]},
            key=lambda clip: (clip.scored.conversation.origin != "planted", clip.scored.id),
        )
        families.append(Family(originals, clips))
    return families


class Opinions:
    """Each listener's scores of each clip: the panel's mean, or a judge's answers in the order asked."""

    def __init__(self, clips: Sequence[Clip], stated: Mapping[str | None, Scale]) -> None:
        # A judge that changed has several fingerprints. Only the one that scored most clips counts.
        seen: dict[tuple[str, str], list[str]] = defaultdict(list)
        for clip in clips:
            for judgement in clip.scored.judgements:
                if judgement.repeat:
                    continue
                for metric in judgement.source.metrics:
                    seen[judgement.source.name, metric.name].append(judgement.source.fingerprint)
        self._fingerprints = {name: max(sorted(set(used)), key=used.count) for name, used in seen.items()}
        self._defined_scales: dict[Listener, Scale] = {}
        given: dict[Listener, dict[Clip, list[float]]] = defaultdict(lambda: defaultdict(list))
        for clip in clips:
            for listener, value in self._scores(clip):
                given[listener][clip].append(value)
        self.scales: dict[Listener, Scale] = {}
        self.scores: dict[Listener, dict[Clip, list[float]]] = {}
        self.off_scale = 0
        for listener, by_clip in given.items():
            values = np.concatenate(list(by_clip.values()))
            known_scale = (
                self._defined_scales.get(listener) or stated.get(listener.dimension) or stated.get(None)
            )
            scale = people_scale(values, known_scale, None)
            self.scales[listener] = scale
            self.off_scale += int((~on_scale(values, scale)).sum())
            self.scores[listener] = {}
            for clip, scores in by_clip.items():
                if kept := [score for score in scores if scale.low <= score <= scale.high]:
                    self.scores[listener][clip] = [fmean(kept)] if listener.kind == "people" else kept

    def fingerprint(self, judge: Listener) -> str:
        return self._fingerprints[judge.name, judge.dimension]

    def _scores(self, clip: Clip) -> Iterator[tuple[Listener, float]]:
        for assessment in sorted(clip.scored.assessments, key=lambda assessment: assessment.repeat):
            source = assessment.source
            if source.kind not in ("person", "judge"):
                continue
            metrics = {metric.name: metric for metric in source.metrics}
            for score in assessment.scores:
                listener = Listener("people", PEOPLE, score.metric)
                if source.kind == "judge":
                    listener = Listener("judge", source.name, score.metric)
                    if self._fingerprints.get((source.name, score.metric)) != source.fingerprint:
                        continue
                if score.value is not None:
                    low = metrics[score.metric].low
                    high = metrics[score.metric].high
                    if low is not None and high is not None:
                        self._defined_scales[listener] = Scale(low, high)
                    yield listener, score.value
