"""The judges that need no provider: patterns, a small judge, and the local part of a cascade."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
from scipy.special import expit

from secondear.records.fingerprint import fingerprint
from secondear.records.labels import CASCADE, PATTERNS, SMALL, Distilled
from secondear.records.score import Assessment, Metric, Moment, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.scorers.scorer import Need, Subject, at_turn
from secondear.scorers.small.features import Transcript
from secondear.stats.arrays import Floats
from secondear.stats.cascade import stages

_VERSION = 1
_SIGNS = "perceived_errors"
LARGE = "large"


class Predictor(Protocol):
    def raw(self, transcripts: Sequence[Transcript]) -> Floats:
        """Returns a raw score for each transcript. A higher score predicts a higher label."""

    def telling_turn(self, turns: Transcript, sign: float) -> int | None: ...

    def save(self, folder: Path) -> None: ...


def pattern_signs(scored: ScoredConversation) -> Score | None:
    return next((score for score in scored.measures if score.metric == _SIGNS), None)


@dataclass(frozen=True)
class PatternJudge:
    """The text measures' signs of perceived error, as an answer to the rubric of that name."""

    metric: Metric
    measures: Source

    needs = (Need.MEASURES,)

    @cached_property
    def source(self) -> Source:
        identity = fingerprint(PATTERNS, _VERSION, self.measures.fingerprint, self.metric)
        return Source(kind="judge", name=PATTERNS, fingerprint=identity, metrics=(self.metric,))

    def input_hash(self, scored: ScoredConversation) -> str | None:
        signs = pattern_signs(scored)
        return fingerprint(scored.conversation.transcript_hash, signs) if signs else None

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        scored = subject.scored
        signs = pattern_signs(scored)
        assert signs
        value = None if signs.value is None else float(not signs.value)
        score = replace(signs, metric=self.metric.name, value=value)
        return Assessment(source=self.source, input_hash=input_hash, scores=(score,))


@dataclass(frozen=True, kw_only=True)
class SmallJudge:
    """On pass/fail its score is the chance of a 1, so that its mean is a rate."""

    name: str
    distilled: Distilled
    predictor: Predictor
    content_hash: str

    needs = (Need.WORDS, Need.MEASURES)  # the measures only so that judges keep the order of their names

    @cached_property
    def source(self) -> Source:
        identity = fingerprint(SMALL, _VERSION, self.name, self.content_hash)
        metric = self.distilled.target.metric
        return Source(kind="judge", name=SMALL + self.name, fingerprint=identity, metrics=(metric,))

    def input_hash(self, scored: ScoredConversation) -> str | None:
        return scored.conversation.transcript_hash

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        scored = subject.scored
        turns = scored.conversation.transcript
        distilled = self.distilled
        chance, value = (float(column[0]) for column in self.predict([turns]))
        moments: tuple[Moment, ...] = ()
        if is_flagged := chance >= distilled.flag_above:
            number = self.predictor.telling_turn(turns, distilled.log_odds.slope)
            moments = () if number is None else (at_turn("flagged", turns, number, 0),)
        score = Score(
            metric=distilled.target.metric.name,
            value=round(value, 6),
            reason=f"A chance of {chance:.0%} that {distilled.target}.",
            moments=moments,
        )
        details = {"chance": chance, "flagged": is_flagged}
        return Assessment(source=self.source, input_hash=input_hash, scores=(score,), details=details)

    def predict(self, transcripts: Sequence[Transcript]) -> tuple[Floats, Floats]:
        """The chance of being flagged, and the score."""
        raw = self.predictor.raw(transcripts)
        target = self.distilled.target
        chance = expit(self.distilled.log_odds(raw))
        if target.is_binary:
            return chance, 1 - chance if target.flags_low else chance
        return chance, np.clip(self.distilled.rating(raw), target.metric.low, target.metric.high)


@dataclass(frozen=True)
class Cascade:
    """A small judge that passes on the large judge's score where it is unsure.

    The pipeline asks the large judge; this class only reads the stored answer.
    """

    small: SmallJudge

    needs = (Need.WORDS, Need.MEASURES)

    @cached_property
    def source(self) -> Source:
        small = self.small.source
        return replace(
            small, name=CASCADE + self.small.name, fingerprint=fingerprint(CASCADE, small.fingerprint)
        )

    def input_hash(self, scored: ScoredConversation) -> str | None:
        text = scored.conversation.transcript_hash
        return fingerprint(text, self._by_large(scored), pattern_signs(scored)) if text else None

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        scored = subject.scored
        small = self.small.assess(subject, input_hash)
        signs = pattern_signs(scored)
        distilled = self.small.distilled
        target = distilled.target
        chance = small.details["chance"]
        score = small.scores[0]
        hit = bool(signs and signs.value)
        by_pattern, by_small = stages(distilled.thresholds, np.array([chance]), np.array([hit]))
        low, high = target.metric.low, target.metric.high
        worst, best = (low, high) if target.flags_low else (high, low)
        if signs and by_pattern[0]:
            stage = PATTERNS
            score = replace(signs, metric=score.metric, value=worst)
        elif by_small[0]:
            stage = "small"
            score = replace(score, value=worst if chance > 0.5 else best) if target.is_binary else score
        else:
            unsure = Score(metric=score.metric, status="cannot_tell", reason=f"Unsure. {score.reason}")
            stage = LARGE
            score = self._by_large(scored) or unsure
        details = {"stage": stage, "flagged": score.value is not None and bool(target.flagged(score.value))}
        return Assessment(source=self.source, input_hash=input_hash, scores=(score,), details=details)

    def is_unsure(self, scored: ScoredConversation) -> bool:
        return any(
            assessment.source == self.source and assessment.details["stage"] == LARGE
            for assessment in scored.assessments
        )

    def _by_large(self, scored: ScoredConversation) -> Score | None:
        distilled = self.small.distilled
        said = (a for a in scored.assessments if a.source.fingerprint == distilled.teacher_fingerprint)
        return next((s for a in said for s in a.scores if s.metric == distilled.target.metric.name), None)
