"""Storing many new conversations at once. Their rows can be made in another process."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from sqlalchemy import Connection

from secondear.records.score import Source
from secondear.records.scored import ScoredConversation
from secondear.store import assessments, calibrations, conversations, listings

_Row: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class NewRows:
    """The rows for conversations that are not stored yet, by key."""

    conversation_rows: dict[str, _Row]
    listing_rows: dict[str, _Row]
    assessment_rows: dict[str, list[_Row]]
    sources: list[Source]

    @classmethod
    def of(cls, new: Sequence[ScoredConversation]) -> Self:
        return cls(
            {scored.conversation.key: conversations.row_of(scored.conversation) for scored in new},
            {scored.conversation.key: listings.row_of(scored) for scored in new},
            _assessment_rows(new),
            _sources(new),
        )

    def add(self, db: Connection, keys: Sequence[str]) -> None:
        """Stores those of `keys` that no other command has stored since they were read."""
        taken = set(conversations.keys_where(db, "key", keys))
        if new_keys := [key for key in keys if key not in taken]:
            conversations.save_rows(db, [self.conversation_rows[key] for key in new_keys])
            listings.add_rows(db, [self.listing_rows[key] for key in new_keys])
            assessments.add_sources(db, self.sources)
            assessments.add_rows(db, [row for key in new_keys for row in self.assessment_rows[key]])
            _relist_if_calibrated(db, self.sources, new_keys)


@dataclass(frozen=True)
class FirstScores:
    """The rows for stored conversations that had no scores. They are made before other writers must wait."""

    contents: dict[str, str]  # the records that were scored, by key
    findings_rows: dict[str, _Row]
    assessment_rows: dict[str, list[_Row]]
    sources: list[Source]

    @classmethod
    def of(cls, first: Sequence[ScoredConversation]) -> Self:
        return cls(
            {scored.conversation.key: conversations.content_of(scored.conversation) for scored in first},
            {scored.conversation.key: listings.findings_row(scored) for scored in first},
            _assessment_rows(first),
            _sources(first),
        )

    def add(self, db: Connection, keys: Collection[str]) -> set[str]:
        """Stores the scores of those of `keys` that nobody has changed or scored since, and returns them."""
        stored = conversations.contents(db, self.contents.keys() & keys)
        taken = set(assessments.assessed(db, stored))
        fresh = [
            key for key, content in self.contents.items() if stored.get(key) == content and key not in taken
        ]
        if fresh:
            assessments.add_sources(db, self.sources)
            assessments.add_rows(db, [row for key in fresh for row in self.assessment_rows[key]])
            listings.update_findings(db, [self.findings_rows[key] for key in fresh])
            _relist_if_calibrated(db, self.sources, fresh)
        return set(fresh)


def _assessment_rows(page: Sequence[ScoredConversation]) -> dict[str, list[_Row]]:
    rows = {}
    for scored in page:
        key = scored.conversation.key
        rows[key] = [assessments.row_of(key, assessment) for assessment in scored.assessments]
    return rows


def _sources(page: Sequence[ScoredConversation]) -> list[Source]:
    used = (assessment.source for scored in page for assessment in scored.assessments)
    return list({source.fingerprint: source for source in used}.values())


def _relist_if_calibrated(db: Connection, sources: Iterable[Source], keys: list[str]) -> None:
    """Rows that were made away from the database know nothing of a judge's calibration."""
    judges = {source.fingerprint for source in sources if source.kind == "judge"}
    if judges and any(each.base_fingerprint in judges for each in calibrations.current(db)):
        assessments.relist(db, keys)
