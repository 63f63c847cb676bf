"""Planted clips beside their originals, and what each listener said of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Literal

import numpy as np

from secondear.audio.spans import Span
from secondear.features.validation.analysis.scales import people_scale
from secondear.pipeline.summary.splits import label
from secondear.records.planted import HARMLESS, HARMLESS_REPEAT, UNDAMAGED
from secondear.records.ratings import NO_SCORE, OFF_SCALE, OTHER_FORM, Scale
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

    @property
    def score_count(self) -> int:
        """How many scores people and judges have on it, blank ones included."""
        assessments = self.scored.assessments
        return sum(len(a.scores) for a in assessments if a.source.kind in ("person", "judge"))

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
    harmless: Sequence[Clip] = ()

    @property
    def clips(self) -> list[Clip]:
        return [*self.originals, *self.damaged, *self.harmless]


def families_of(changed: Iterable[Clip], undamaged: Iterable[Clip]) -> list[Family]:
    by_name: dict[str, list[Clip]] = defaultdict(list)
    for clip in undamaged:
        for name in {clip.family, clip.scored.conversation.key, clip.scored.id}:
            by_name[name].append(clip)
    groups: dict[str, list[Clip]] = defaultdict(list)
    for clip in changed:
        groups[clip.family].append(clip)
    families = []
    for name, clips in sorted(groups.items()):
        parent = next(filter(None, (clip.scored.conversation.parent for clip in clips)), clips[0].original)
        originals = sorted(
            {*by_name[name], *by_name[parent]},
            key=lambda clip: (clip.scored.conversation.origin != "planted", clip.scored.id),
        )
        damaged = [clip for clip in clips if clip.defect != HARMLESS]
        families.append(Family(originals, damaged, [clip for clip in clips if clip.defect == HARMLESS]))
    return families


@dataclass(frozen=True, eq=False)
class Answer:
    value: float
    harmless_change: bool = False  # the judge heard the clip with one
    scores: int = 1  # how many it is the mean of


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
        self.left_out: Counter[str] = Counter()  # scores, by reason
        given: dict[Listener, dict[Clip, list[Answer]]] = defaultdict(lambda: defaultdict(list))
        for clip in clips:
            for listener, answer in self._answers(clip):
                given[listener][clip].append(answer)
        self.scales: dict[Listener, Scale] = {}
        self.scores: dict[Listener, dict[Clip, list[Answer]]] = {}
        for listener, by_clip in given.items():
            values = np.array([answer.value for answers in by_clip.values() for answer in answers])
            known_scale = (
                self._defined_scales.get(listener) or stated.get(listener.dimension) or stated.get(None)
            )
            scale = people_scale(values, known_scale, None)
            self.scales[listener] = scale
            self.scores[listener] = {}
            for clip, answers in by_clip.items():
                kept = [answer for answer in answers if scale.low <= answer.value <= scale.high]
                self.left_out[OFF_SCALE] += len(answers) - len(kept)
                if kept and listener.kind == "people":
                    kept = [Answer(fmean(answer.value for answer in kept), scores=len(kept))]
                if kept:
                    self.scores[listener][clip] = kept

    def fingerprint(self, judge: Listener) -> str:
        return self._fingerprints[judge.name, judge.dimension]

    def answers(self, listener: Listener, clips: Iterable[Clip]) -> list[Answer]:
        by_clip = self.scores.get(listener, {})
        return [answer for clip in clips for answer in by_clip.get(clip, ())]

    def _answers(self, clip: Clip) -> Iterator[tuple[Listener, Answer]]:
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
                        self.left_out[OTHER_FORM] += 1
                        continue
                if score.value is None:
                    self.left_out[NO_SCORE] += 1
                else:
                    low = metrics[score.metric].low
                    high = metrics[score.metric].high
                    if low is not None and high is not None:
                        self._defined_scales[listener] = Scale(low, high)
                    yield listener, Answer(score.value, assessment.repeat == HARMLESS_REPEAT)
