"""Finding conversations by their words and fields, a page at a time."""

from dataclasses import dataclass

from secondear.records.call_outcome import CATEGORIES
from secondear.records.errors import InputError
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Selection
from secondear.store import cohorts, listed_fields, listings, problems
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
    routing = space.routing
    with space.database.reading() as db:
        total, keys = listings.find(db, selection, search, worst_first, offset, limit, routing)
    return Listing(total, list(space.scored(keys)))


def filter_choices(space: Workspace) -> dict[str, list[str]]:
    """The fields that a filter offers, each with some of its values."""
    with space.database.reading() as db:
        choices = listed_fields.choices(db)
        saved = {
            "cohort": list(cohorts.by_name(db)),
            "problem": [id for id, problem in problems.by_id(db).items() if not problem.merged_into],
        }
    return choices | {"outcome": list(CATEGORIES)} | {name: ids for name, ids in saved.items() if ids}
