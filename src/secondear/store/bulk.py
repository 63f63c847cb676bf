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
        by_key, sources = {}, dict[str, Source]()
        for scored in new:
            record = scored.conversation
            said = [assessments.row_of(record.key, one) for one in scored.assessments]
            by_key[record.key] = (
                conversations.row_of(record),
                listings.row_of(record, scored.assessments),
                said,
            )
            sources |= {one.source.fingerprint: one.source for one in scored.assessments}
        return cls(by_key, list(sources.values()))

    def add(self, db: Connection) -> None:
        taken = set(
            conversations.keys_where(db, "key", self.by_key)
        )  # by another command, since they were read
        if rows := [own for key, own in self.by_key.items() if key not in taken]:
            conversations.save_rows(db, [own[0] for own in rows])
            listings.save_rows(db, [own[1] for own in rows])
            assessments.add_sources(db, self.sources)
            assessments.add_rows(db, [row for own in rows for row in own[2]])
