"""Metrics from what happened before or after a conversation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from secondear.records.conversation import Conversation
from secondear.records.event import Event
from secondear.records.fingerprint import fingerprint
from secondear.records.score import Assessment, Metric, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.records.settings import EventMetric
from secondear.scorers.scorer import Need, Subject


@dataclass(frozen=True)
class EventMeasures:
    metrics: Mapping[str, EventMetric]
    complete_until: Mapping[str, datetime | None]  # by the name of each kind of event that is known

    needs = (Need.EVENTS,)

    @cached_property
    def source(self) -> Source:
        metrics = tuple(
            Metric(
                name=name, low=None if metric.take == "sum" else 0, high=1 if metric.take == "any" else None
            )
            for name, metric in self.metrics.items()
        )
        return Source(
            kind="measure",
            name="events",
            fingerprint=fingerprint(
                "events", {name: metric.model_dump() for name, metric in self.metrics.items()}
            ),
            metrics=metrics,
        )

    def input_hash(self, scored: ScoredConversation) -> str | None:
        """An event can come at any time, so only the scores themselves show whether anything changed."""
        return None if scored.conversation.origin == "planted" or scored.conversation.is_awaited else "events"

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        conversation = subject.scored.conversation
        scores = tuple(
            self._score(name, metric, conversation, subject.events) for name, metric in self.metrics.items()
        )
        return Assessment(source=self.source, input_hash=fingerprint(scores), scores=scores)

    def _score(
        self, name: str, metric: EventMetric, conversation: Conversation, events: Sequence[Event]
    ) -> Score:
        def unknown(reason: str) -> Score:
            return Score(metric=name, status="cannot_tell", reason=reason)

        if metric.event not in self.complete_until:
            return unknown(f'No "{metric.event}" event has been imported.')
        matching = [event for event in events if event.name == metric.event]
        start = conversation.started_at
        if window := metric.window:
            if not start:
                return unknown("It has no start time.")
            if not conversation.user and not any(event.conversation for event in matching):
                return unknown("It names no user.")
            if metric.before:
                first = start - window
                last = start
            else:
                first = start
                last = start + timedelta(seconds=conversation.reported_duration_s or 0) + window
            # Even a "yes" waits: counted early, the recent conversations would all be yeses.
            if (until := self.complete_until[metric.event]) is None or until < last:
                return unknown(
                    f"Its window closes at {last:%Y-%m-%d %H:%M %Z}, and events are not known up to then."
                )
            matching = [
                event
                for event in matching
                if event.at and first <= event.at <= last and (event.at < start or not metric.before)
            ]
        else:
            matching = [event for event in matching if event.conversation]
        if metric.take == "sum" and any(event.value is None for event in matching):
            return unknown("One of its events has no value.")
        value = {
            "any": float(bool(matching)),
            "count": len(matching),
            "sum": sum(event.value or 0 for event in matching),
        }[metric.take]
        return Score(metric=name, value=value)
