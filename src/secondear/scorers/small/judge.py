"""The judges that need no provider: patterns, a small judge, and the local part of a cascade."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol, Self

import numpy as np
from scipy.special import expit

from secondear.records.fingerprint import fingerprint
from secondear.records.labels import CASCADE, LEARNED_FROM, PATTERNS, SMALL, Distilled, Measured, marks_of
from secondear.records.score import Assessment, Metric, Moment, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.scorers.scorer import Need, Subject, at_turn
from secondear.scorers.small.features import Transcript
from secondear.scorers.small.measures import absent, measured_by, raw_scores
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
    measures: tuple[Source, ...] = ()  # the present form of those that it learned from

    needs = (Need.WORDS, Need.MEASURES)

    def reading(self, sources: Sequence[Source]) -> Self:
        """Returns the judge tied to the sources that it needs. Its fingerprint changes when theirs do."""
        needed = {measure.source for measure in self.distilled.measures}
        return replace(self, measures=tuple(source for source in sources if source.name in needed))

    @cached_property
    def source(self) -> Source:
        measures = (source.fingerprint for source in self.measures)
        identity = fingerprint(SMALL, _VERSION, self.name, self.content_hash, *measures)
        metric = self.distilled.target.metric
        return Source(kind="judge", name=SMALL + self.name, fingerprint=identity, metrics=(metric,))

    def input_hash(self, scored: ScoredConversation) -> str | None:
        text = scored.conversation.transcript_hash
        if not self.distilled.measures:
            return text
        measured = sorted(measured_by(self.measures, scored).items())
        return fingerprint(text, scored.conversation.recording_hash, measured)

    @cached_property
    def _learned_from(self) -> frozenset[str]:
        return frozenset(self.distilled.learned_from)

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        """Scores the conversation, and marks one that it learned from so that no verdict counts it."""
        assessment = self._assess(subject.scored, input_hash)
        conversation = subject.scored.conversation
        if self._learned_from.isdisjoint({fingerprint(conversation.key), *marks_of(conversation)}):
            return assessment
        return replace(assessment, details={**assessment.details, LEARNED_FROM: True})

    def _assess(self, scored: ScoredConversation, input_hash: str) -> Assessment:
        turns = scored.conversation.transcript
        distilled = self.distilled
        measured = measured_by(self.measures, scored)
        if lacking := absent(distilled.measures, measured):
            reason = (
                f"It learned from measures that this conversation lacks, such as {', '.join(lacking[:3])}."
            )
            unknown = Score(metric=distilled.target.metric.name, status="cannot_tell", reason=reason)
            return Assessment(source=self.source, input_hash=input_hash, scores=(unknown,))
        chance, value = (float(column[0]) for column in self.predict([turns], [measured]))
        moments: tuple[Moment, ...] = ()
        is_flagged = chance >= distilled.flag_above
        if is_flagged and distilled.features != "measures":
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

    def predict(
        self, transcripts: Sequence[Transcript], measured: Sequence[Measured] = ()
    ) -> tuple[Floats, Floats]:
        """The chance of being flagged, and the score."""
        raw = self.predictor.raw(transcripts)
        if self.distilled.measures:
            raw = raw + raw_scores(self.distilled.measures, measured)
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
        given = self.small.input_hash(scored)
        return fingerprint(given, self._by_large(scored), pattern_signs(scored)) if given else None

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        scored = subject.scored
        small = self.small.assess(subject, input_hash)
        signs = pattern_signs(scored)
        distilled = self.small.distilled
        target = distilled.target
        chance = small.details.get("chance", 0.5)
        score = small.scores[0]
        hit = bool(signs and signs.value)
        by_pattern, by_small = stages(distilled.thresholds, np.array([chance]), np.array([hit]))
        low, high = target.metric.low, target.metric.high
        worst, best = (low, high) if target.flags_low else (high, low)
        if signs and by_pattern[0]:
            stage = PATTERNS
            score = replace(signs, metric=score.metric, value=worst)
        elif by_small[0] and score.value is not None:
            stage = "small"
            if target.is_binary:
                score = replace(score, value=worst if chance > 0.5 else best)
        else:
            unsure = Score(metric=score.metric, status="cannot_tell", reason=f"Unsure. {score.reason}")
            stage = LARGE
            score = self._by_large(scored) or unsure
        details = {"stage": stage, "flagged": score.value is not None and bool(target.flagged(score.value))}
        if small.details.get(LEARNED_FROM):
            details[LEARNED_FROM] = True
        return Assessment(source=self.source, input_hash=input_hash, scores=(score,), details=details)

    def is_unsure(self, scored: ScoredConversation) -> bool:
        return any(
            assessment.source == self.source and assessment.details["stage"] == LARGE
            for assessment in scored.assessments
        )

    def _by_large(self, scored: ScoredConversation) -> Score | None:
        distilled = self.small.distilled
        for assessment in scored.assessments:
            if assessment.source.fingerprint != distilled.teacher_fingerprint:
                continue
            for score in assessment.scores:
                if score.metric == distilled.target.metric.name:
                    return score
        return None
