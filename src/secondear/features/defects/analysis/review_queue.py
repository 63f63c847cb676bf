"""The flagged calls that are most worth a person's time."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from secondear.records.incidents import SEVERE
from secondear.records.result import Result
from secondear.records.routing import ScreenRecord
from secondear.records.score import FAULT_SEVERITY, Moment
from secondear.records.scored import ScoredConversation


@dataclass(frozen=True, kw_only=True)
class QueueItem:
    id: str
    key: str
    source: str
    cause: str
    severity: float
    moment: Moment | None  # the worst of that cause
    other_causes: list[str]
    has_audio: bool = True


@dataclass(frozen=True, kw_only=True)
class CauseGroup:
    cause: str
    waiting: int  # all such calls, whether they fit or not
    items: list[QueueItem]


@dataclass(frozen=True, kw_only=True)
class ReviewResult(Result):
    groups: list[CauseGroup]
    waiting: int
    hours: float
    minutes_per_call: float
    screens: list[ScreenRecord] = field(default_factory=list)
    skipped_screens: list[str] = field(default_factory=list)  # whose calls are no longer queued

    @property
    def items(self) -> list[QueueItem]:
        return [item for group in self.groups for item in group.items]


def review_queue(
    conversations: Iterable[ScoredConversation], hours: float, minutes_per_call: float
) -> ReviewResult:
    """Picks the worst calls that fit the time. Each cause's worst goes first, and minor findings last."""
    by_cause: dict[str, list[QueueItem]] = {}
    items = (_item(scored) for scored in conversations if scored.unanswered(scored.queue_reasons))
    for item in sorted(items, key=lambda item: (-item.severity, item.id, item.key)):
        by_cause.setdefault(item.cause, []).append(item)
    ranked = sorted(
        (item.severity < FAULT_SEVERITY, place > 0, -item.severity, item.id, item.key)
        for of_cause in by_cause.values()
        for place, item in enumerate(of_cause)
    )
    fitting = {key for *_, key in ranked[: max(1, int(hours * 60 / minutes_per_call + 1e-9))]}
    groups = [
        CauseGroup(
            cause=cause, waiting=len(of_cause), items=[item for item in of_cause if item.key in fitting]
        )
        for cause, of_cause in by_cause.items()
    ]
    return ReviewResult(groups=groups, waiting=len(ranked), hours=hours, minutes_per_call=minutes_per_call)


def _item(scored: ScoredConversation) -> QueueItem:
    reasons = scored.unanswered(scored.queue_reasons)
    moments = (*scored.word_findings, *scored.moments)
    worst = max((m for m in moments if m.kind in reasons), key=lambda m: m.severity, default=None)
    cause = worst.kind if worst else reasons[0]
    return QueueItem(
        id=scored.id,
        key=scored.conversation.key,
        source=scored.conversation.source,
        cause=cause,
        severity=worst.severity if worst else SEVERE,
        moment=worst,
        other_causes=[reason for reason in reasons if reason != cause],
        has_audio=bool(scored.conversation.tracks),
    )
