"""The stored conversations that a selection takes."""

from collections.abc import Iterable, Iterator

from secondear.records.errors import InputError
from secondear.records.scored import ScoredConversation
from secondear.records.selection import SeenFields, Selection


def selected(
    conversations: Iterable[ScoredConversation],
    selection: Selection,
    with_planted: bool = False,
    may_be_empty: bool = False,
) -> Iterator[ScoredConversation]:
    seen = SeenFields()
    any_matched = False
    for scored in conversations:
        fields = scored.fields() if selection else {}
        seen.add(fields, selection)
        is_admitted = with_planted or selection.admits(scored.conversation.origin)
        if is_admitted and selection.matches(fields, scored.conversation.started_at, scored.conversation.key):
            any_matched = True
            yield scored
    if any_matched or may_be_empty:
        return
    if not selection:
        raise InputError("There are only planted clips; add --where origin=planted.")
    raise selection.nothing_matched(seen.names, seen.texts)


def mistake_in(selection: Selection, conversations: Iterable[ScoredConversation]) -> str | None:
    """Describes a condition that is probably mistyped, for a command to which no match is no error."""
    seen = SeenFields()
    for scored in conversations:
        fields = scored.fields()
        if all(condition.holds(fields) for condition in selection.conditions):
            return None
        seen.add(fields, selection)
    return selection.mistake(seen.names, seen.texts)
