"""A scored conversation as a reading for the alerts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

from secondear.features.monitor.analysis.readings import ONLY_FOR_LIMITS, broken_rules
from secondear.records.monitoring import JobKind, QueuedJob, Reading
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Selection
from secondear.records.settings import Monitor
from secondear.store import cohorts, traffic
from secondear.store.database import Connection
from secondear.workspace import Workspace


@dataclass(frozen=True)
class Cohorts:
    """The saved cohorts, without their date limits."""

    selections: Mapping[str, Selection]

    @classmethod
    def of(cls, space: Workspace) -> Self:
        with space.database.reading() as db:
            saved = cohorts.by_name(db)
        zone = space.settings.zone
        return cls(
            {
                name: Selection.parse(cohort.where, None, None, zone)
                for name, cohort in saved.items()
                if cohort.where
            }
        )

    def reading(
        self,
        scored: ScoredConversation,
        values: Mapping[str, tuple[float, str]],
        chance: float = 1.0,
        is_random: bool = True,
    ) -> Reading:
        fields = scored.fields() if self.selections else {}
        now = datetime.now(UTC)
        return Reading(
            conversation=scored.conversation.key,
            at=min(now, scored.conversation.started_at or now),
            values={name: value for name, (value, _) in values.items()},
            lower_is_better=tuple(name for name, (_, direction) in values.items() if direction == "lower"),
            only_for_limits=tuple(
                name for name, (_, direction) in values.items() if direction == ONLY_FOR_LIMITS
            ),
            cohorts=tuple(
                name for name, selection in self.selections.items() if selection.matches(fields, None)
            ),
            chance=chance,
            is_random=is_random,
        )

    def imported_reading(
        self, scored: ScoredConversation, values: Mapping[str, tuple[float, str]]
    ) -> Reading:
        """A live conversation with no start time has just ended. An imported one may be of any age."""
        reading = self.reading(scored, values)
        return reading if scored.conversation.started_at else replace(reading, at=None)


def count_violations(db: Connection, page: Sequence[ScoredConversation], monitor: Monitor) -> None:
    """Adds a reading for each live conversation that has newly broken a rule that raises an alert.

    A conversation's metrics count once, but one that grows may break a rule that it kept at first.
    """
    broken = {scored.conversation.key: broken_rules(scored, monitor) for scored in page}
    if not (keys := [key for key, rules in broken.items() if rules]):
        return
    known = traffic.counted(db, keys)
    readings = []
    for key, (counted, _) in known.items():
        if rules := tuple(rule for rule in broken[key] if f"broke {rule}" not in counted):
            counted.extend(f"broke {rule}" for rule in rules)  # this updates `known`, which is saved below
            readings.append(Reading(conversation=key, at=datetime.now(UTC), values={}, broken_rules=rules))
    traffic.count(db, known, readings)


def export_jobs(space: Workspace, keys: Sequence[str], kind: JobKind) -> list[QueuedJob]:
    """Returns the export jobs, if a collector is set.

    Local scores and the large judge's are made at different times, so each has its own kind of job.
    """
    if not space.settings.monitor.evaluations_url:
        return []
    return [QueuedJob(kind=kind, subject=key) for key in keys]
