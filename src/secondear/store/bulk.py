"""Storing many new conversations at once. Their rows can be made in another process."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from sqlalchemy import Connection

from secondear.records.score import Source
from secondear.records.scored import ScoredConversation
from secondear.store import assessments, conversations, listings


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
