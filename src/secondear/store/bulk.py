"""Storing many new conversations at once. Their rows can be made in another process."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Self

from sqlalchemy import Connection

from secondear.records.score import Source
from secondear.records.scored import ScoredConversation
from secondear.store import assessments, calibrations, conversations, listings


@dataclass(frozen=True)
class NewRows:
    by_key: dict[str, tuple[dict[str, Any], dict[str, Any], list[dict[str, Any]]]]
    sources: list[Source]

    @classmethod
    def of(cls, new: Iterable[ScoredConversation]) -> Self:
        by_key = {}
        sources = dict[str, Source]()
        for scored in new:
            record = scored.conversation
            assessment_rows = [
                assessments.row_of(record.key, assessment) for assessment in scored.assessments
            ]
            by_key[record.key] = (
                conversations.row_of(record),
                listings.row_of(record, scored.assessments),
                assessment_rows,
            )
            sources |= {assessment.source.fingerprint: assessment.source for assessment in scored.assessments}
        return cls(by_key, list(sources.values()))

    def add(self, db: Connection) -> None:
        # Another command may have stored some of these since they were read.
        taken = set(conversations.keys_where(db, "key", self.by_key))
        if new := [rows for key, rows in self.by_key.items() if key not in taken]:
            conversation_rows, listing_rows, assessment_rows = zip(*new, strict=True)
            conversations.save_rows(db, list(conversation_rows))
            listings.save_rows(db, list(listing_rows))
            assessments.add_sources(db, self.sources)
            assessments.add_rows(db, [row for rows in assessment_rows for row in rows])
            _relist_if_calibrated(db, self.sources, [row["key"] for row in conversation_rows])


@dataclass(frozen=True)
class FirstScores:
    """The rows for stored conversations that had no scores. They are made before other writers must wait."""

    by_key: dict[str, tuple[str, dict[str, Any], list[dict[str, Any]]]]
    sources: list[Source]

    @classmethod
    def of(cls, first: Iterable[ScoredConversation]) -> Self:
        by_key = {}
        sources = dict[str, Source]()
        for scored in first:
            record = scored.conversation
            by_key[record.key] = (
                conversations.row_of(record)["content"],
                listings.findings_row(scored),
                [assessments.row_of(record.key, assessment) for assessment in scored.assessments],
            )
            sources |= {assessment.source.fingerprint: assessment.source for assessment in scored.assessments}
        return cls(by_key, list(sources.values()))

    def add(self, db: Connection, keys: Collection[str]) -> set[str]:
        """Stores the scores of those of `keys` that nobody has changed or scored since, and returns them."""
        stored = conversations.contents(db, self.by_key.keys() & keys)
        taken = set(assessments.assessed(db, stored))
        fresh = {
            key: (findings, rows)
            for key, (content, findings, rows) in self.by_key.items()
            if stored.get(key) == content and key not in taken
        }
        if fresh:
            assessments.add_sources(db, self.sources)
            assessments.add_rows(db, [row for _, rows in fresh.values() for row in rows])
            listings.update_findings(db, [findings for findings, _ in fresh.values()])
            _relist_if_calibrated(db, self.sources, list(fresh))
        return set(fresh)


def _relist_if_calibrated(db: Connection, sources: Iterable[Source], keys: list[str]) -> None:
    """Rows that were made away from the database know nothing of a judge's calibration."""
    judges = {source.fingerprint for source in sources if source.kind == "judge"}
    if judges and any(each.base_fingerprint in judges for each in calibrations.current(db)):
        assessments.relist(db, keys)
