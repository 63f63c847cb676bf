"""The stored problems and their members. Nothing is grouped here, which keeps it quick."""

from dataclasses import dataclass

from secondear.records.estimate import Estimate
from secondear.records.problem import Example, Problem
from secondear.records.selection import ProblemCondition, Selection
from secondear.stats.intervals import share_of
from secondear.store import conversations, listings
from secondear.store import problems as stored
from secondear.store.database import Connection
from secondear.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class ListedProblem:
    problem: Problem
    n: int
    share: Estimate  # of the selected conversations
    since_fix: int  # members that started after it was marked as fixed


def listed_problems(space: Workspace, selection: Selection) -> list[ListedProblem]:
    """Returns the problems that were not merged away, the largest first."""
    listed = []
    with space.database.reading() as db:
        total = _count(db, selection)
        sizes = stored.member_counts(db)
        for id, problem in stored.by_id(db).items():
            if problem.merged_into:
                continue
            n = sizes.get(id, 0)
            if selection:
                members = ProblemCondition(id=id, is_wanted=True, keys=frozenset(stored.member_keys(db, id)))
                n = _count(db, selection & Selection(problems=(members,)))
            since_fix = stored.member_counts(db, problem.fixed_at).get(id, 0) if problem.fixed_at else 0
            listed.append(ListedProblem(problem=problem, n=n, share=share_of(n, total), since_fix=since_fix))
    return sorted(listed, key=lambda each: -each.n)


def members_of(space: Workspace, id: str, offset: int, limit: int) -> list[Example]:
    with space.database.reading() as db:
        members = stored.members_page(db, id, offset, limit)
        records = conversations.with_keys(db, list(members))
    return [
        Example(
            id=records[key].id,
            key=key,
            turn=member.turn,
            start_s=member.start_s if records[key].tracks else None,
            quote=member.quote,
        )
        for key, member in members.items()
    ]


def _count(db: Connection, selection: Selection) -> int:
    return listings.find(db, selection, "", False, 0, 1)[0]
