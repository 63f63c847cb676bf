"""Storing events, and joining them to conversations."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from secondear.audio.recording import Recording
from secondear.formats.events import read_events
from secondear.records.conversation import Conversation, Failure, Outcome
from secondear.records.event import Event
from secondear.records.score import Assessment
from secondear.records.scored import ScoredConversation
from secondear.records.settings import EventMetric
from secondear.scorers.events import EventMeasures
from secondear.scorers.scorer import Subject
from secondear.store import assessments, conversations, events
from secondear.store.database import Connection
from secondear.workspace import Workspace
from secondear.workspace.forgotten import without_forgotten_events

if TYPE_CHECKING:
    from secondear.formats.tables import Table

CONVERSATION = "conversation"  # as an event: another one by the same user

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredEvents:
    count: int
    complete_until: datetime | None
    failed: list[Failure]
    forgotten: int = 0


def store_events(space: Workspace, table: "Table", complete_until: datetime | None) -> StoredEvents:
    read = list(read_events(table, space.settings.zone))
    good = [row for row in read if isinstance(row, Event)]
    now = datetime.now(UTC)
    until = complete_until or max((event.at for event in good if event.at and event.at <= now), default=None)
    if until:
        until = min(until, now)
    with space.database.writing() as db:
        kept = without_forgotten_events(db, good)
        events.add(db, kept, until)
    if forgotten := len(good) - len(kept):
        log.warning(
            "Left out %s of the events in %s, because they were forgotten earlier.",
            f"{forgotten:,}",
            table.source,
        )
    failed = [
        Failure(source=table.source, error=str(row).removeprefix(f"{table.source}, "))
        for row in read
        if not isinstance(row, Event)
    ]
    return StoredEvents(len(kept), until, failed, forgotten)


def event_measures(space: Workspace) -> EventMeasures | None:
    """Returns the event metrics in the settings, and one for each kind of event they leave out."""
    metrics = dict(space.settings.events)
    with space.database.reading() as db:
        until = events.kinds(db)
        by_user = events.joined_by_user(db) if until else set()
        for name in sorted(until.keys() - {metric.event for metric in metrics.values()}):
            if name in by_user:
                metrics[f"{name}_within_1d"] = EventMetric(event=name, within="1d")
            else:
                metrics[f"had_{name}"] = EventMetric(event=name)
        if any(metric.event == CONVERSATION for metric in metrics.values()):
            until[CONVERSATION] = events.last_conversation_at(db)
    return EventMeasures(metrics, until) if metrics else None


def join_events(space: Workspace, measures: EventMeasures) -> list[str]:
    """Updates every conversation's event metrics, and returns the keys of those that changed.

    All are checked, because any conversation's window may have closed since the last time.
    """
    changed: list[str] = []
    for page in space.pages():
        joinable = [
            conversation
            for conversation in page
            if measures.input_hash(ScoredConversation(conversation=conversation))
        ]
        with space.database.writing() as db:
            changed += _join_page(db, joinable, measures)
    return changed


def _join_page(db: Connection, page: Sequence[Conversation], measures: EventMeasures) -> set[str]:
    events_by_key = _events_of(db, page, measures)
    stored = assessments.current(db, list(events_by_key), [measures.source.fingerprint])
    new_assessments = []
    rewarded = []
    for conversation in page:
        subject = Subject(
            scored=ScoredConversation(conversation=conversation),
            recording=Recording(()),
            events=events_by_key[conversation.key],
        )
        assessment = measures.assess(subject, "")
        if all(old.input_hash != assessment.input_hash for old in stored[conversation.key]):
            new_assessments.append((conversation.key, assessment))
        if (with_reward := _rewarded(conversation, measures, assessment)) != conversation:
            rewarded.append(with_reward)
    assessments.add(db, new_assessments)
    conversations.save(db, rewarded)
    return {key for key, _ in new_assessments} | {conversation.key for conversation in rewarded}


def _events_of(
    db: Connection, page: Sequence[Conversation], measures: EventMeasures
) -> dict[str, list[Event]]:
    """Returns, by key, the events that name each conversation, and those that name only its user."""
    users = {conversation.user for conversation in page if conversation.user}
    related = events.about(db, [conversation.id for conversation in page], users)
    if CONVERSATION in measures.complete_until:
        related += events.conversations_as_events(db, CONVERSATION, users)
    by_id: dict[str, list[Event]] = defaultdict(list)
    by_user: dict[str | None, list[Event]] = defaultdict(list)
    for event in related:
        if event.conversation:
            by_id[event.conversation].append(event)
        else:
            by_user[event.user].append(event)
    by_key = {}
    for conversation in page:
        candidates = by_id[conversation.id] + by_user[conversation.user]
        # Conversations count as events too, but none is an event of its own.
        by_key[conversation.key] = [event for event in candidates if event.key != conversation.key]
    return by_key


def _rewarded(conversation: Conversation, measures: EventMeasures, assessment: Assessment) -> Conversation:
    """Success needs all the metrics that set `means`. A reward that came with the conversation is kept."""
    outcome = conversation.outcome or Outcome()
    values = {score.metric: score.value for score in assessment.scores}
    if outcome.reward is not None and not outcome.from_events:
        return conversation
    successes: Sequence[bool | None] = [
        None if values[name] is None else bool(values[name]) == (metric.means == "success")
        for name, metric in measures.metrics.items()
        if metric.means
    ]
    reward = None if not successes or None in successes else float(all(successes))
    if reward is None and not outcome.from_events:
        return conversation
    return replace(conversation, outcome=replace(outcome, reward=reward, from_events=reward is not None))
