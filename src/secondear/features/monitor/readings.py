"""A scored conversation as a reading for the alerts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from secondear.records.monitoring import JobKind, QueuedJob, Reading
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Selection
from secondear.store import cohorts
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
            cohorts=tuple(
                name for name, selection in self.selections.items() if selection.matches(fields, None)
            ),
            chance=chance,
            is_random=is_random,
        )


def export_jobs(space: Workspace, keys: Sequence[str], kind: JobKind) -> list[QueuedJob]:
    """Returns the export jobs, if a collector is set.

    Local scores and the large judge's are made at different times, so each has its own kind of job.
    """
    if not space.settings.monitor.evaluations_url:
        return []
    return [QueuedJob(kind=kind, subject=key) for key in keys]
