"""Finding conversations by their words and fields, a page at a time."""

from dataclasses import dataclass, replace

from secondear.records.errors import InputError
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Selection, field_name
from secondear.store import listings
from secondear.workspace.workspace import Workspace

_MOST_ON_A_PAGE = 500
_MOST_CONDITIONS = 20


@dataclass(frozen=True)
class Listing:
    total: int
    items: list[ScoredConversation]


def browse(
    space: Workspace, selection: Selection, search: str, worst_first: bool, offset: int, limit: int
) -> Listing:
    if (
        not (0 <= offset < 1 << 31 and 1 <= limit <= _MOST_ON_A_PAGE)
        or len(selection.conditions) > _MOST_CONDITIONS
    ):
        raise InputError(
            f"The limit is from 1 to {_MOST_ON_A_PAGE}, the offset from 0, with up to {_MOST_CONDITIONS} "
            "conditions."
        )
    # Who needs review follows from the routing, which can change without any conversation changing.
    routed = [
        condition for condition in selection.conditions if field_name(condition.key, ()) == "needs_review"
    ]
    if not all(condition.holds({"needs_review": True}) for condition in routed):
        raise InputError("This list can be narrowed to needs_review=true only.")
    among = [scored.conversation.key for scored in space.flagged() if scored.needs_review] if routed else None
    rest = replace(selection, conditions=tuple(c for c in selection.conditions if c not in routed))
    with space.database.reading() as db:
        total, keys = listings.find(db, rest, search, worst_first, offset, limit, among)
    return Listing(total, list(space.scored(keys)))
