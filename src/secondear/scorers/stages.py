"""How long each stage of the agent's replies took, by the platform's own figures."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from secondear.records.conversation import STAGES, Conversation, StageTime
from secondear.records.fingerprint import fingerprint
from secondear.records.latency import SCORER, by_stage_s
from secondear.records.score import Assessment, Metric, Source
from secondear.records.scored import ScoredConversation
from secondear.scorers.scorer import Need, Subject
from secondear.scorers.setup import ScorerSetup
from secondear.scorers.signal_scores import percentile_score

_VERSION = 1
_METRICS = {f"latency_{stage}_p{percent}_s": (stage, percent) for stage in STAGES for percent in (50, 95)}


@dataclass(frozen=True)
class StageLatency:
    slow_response_s: float

    needs = (Need.WORDS,)

    @classmethod
    def of(cls, setup: ScorerSetup) -> Self:
        return cls(setup.settings.timing.slow_response_s)

    @cached_property
    def source(self) -> Source:
        return Source(
            kind="measure",
            name=SCORER,
            fingerprint=fingerprint(SCORER, _VERSION, self.slow_response_s),
            metrics=tuple(Metric(name=name, low=0, better="lower") for name in _METRICS),
        )

    def input_hash(self, scored: ScoredConversation) -> str | None:
        logged = _logged(scored.conversation)
        # A call that is read again without its figures must lose its scores too.
        was_scored = any(stored.source.name == SCORER for stored in scored.assessments)
        return fingerprint(logged) if logged or was_scored else None

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        replies = [by_stage_s(stages) for stages in _logged(subject.scored.conversation)]
        scores = tuple(
            percentile_score(
                name,
                [reply[stage] for reply in replies if stage in reply],
                percent,
                f"The log reports no {stage} time.",
            )
            for name, (stage, percent) in _METRICS.items()
        )
        details = {"slow_response_s": self.slow_response_s}
        return Assessment(source=self.source, input_hash=input_hash, scores=scores, details=details)


def _logged(conversation: Conversation) -> list[tuple[StageTime, ...]]:
    tied = [turn.stages for turn in conversation.turns if turn.stages]
    return tied + [wait.stages for wait in conversation.untied_waits if wait.stages]
