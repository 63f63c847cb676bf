"""The stored conversations that a selection takes."""

from collections.abc import Iterable, Iterator

from secondear.records.errors import InputError
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Selection


def selected(
    conversations: Iterable[ScoredConversation],
    selection: Selection,
    with_planted: bool = False,
    may_be_empty: bool = False,
) -> Iterator[ScoredConversation]:
    seen: set[str] = set()
    any_matched = False
    for scored in conversations:
        fields = scored.fields() if selection else {}
        seen.update(fields)
        is_admitted = with_planted or selection.admits(scored.conversation.origin)
        if is_admitted and selection.matches(fields, scored.conversation.started_at, scored.conversation.key):
            any_matched = True
            yield scored
    if not any_matched and not may_be_empty:
        raise (
            selection.nothing_matched(seen)
            if selection
            else InputError("There are only planted clips; add --where origin=planted.")
        )
