"""Problems, their members, and the replies of the model that named them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, delete, func, insert, select, update

from secondear.records.json_form import JsonForm
from secondear.records.problem import Membership, Problem
from secondear.store.database import in_pages, upsert
from secondear.store.schema import listings, problem_members, problem_replies, problems

_PROBLEM = JsonForm(Problem)
_MEMBERS = problem_members.c


def save(db: Connection, problem: Problem) -> None:
    """Stores a problem, and sets its id if it is new. No row is ever deleted, so no id is used twice."""
    content = _PROBLEM.write(problem, exclude={"id"})
    if problem.id:
        db.execute(update(problems).where(problems.c.number == int(problem.id[1:])).values(content=content))
    else:
        number = db.scalar(insert(problems).values(content=content).returning(problems.c.number))
        problem.id = f"P{number}"


def by_id(db: Connection) -> dict[str, Problem]:
    stored = {}
    for number, content in db.execute(select(problems).order_by(problems.c.number)):
        problem = _PROBLEM.read(content)
        problem.id = f"P{number}"
        stored[problem.id] = problem
    return stored


def find(db: Connection, id: str) -> Problem | None:
    """Returns the problem with this id, or the one that it was merged into."""
    stored = by_id(db)
    problem = stored.get(id.strip().upper())
    while problem and problem.merged_into:
        problem = stored[problem.merged_into]
    return problem


def memberships(db: Connection) -> dict[str, Membership]:
    return _by_key(db.execute(select(problem_members)))


def _by_key(rows: Iterable[Sequence[Any]]) -> dict[str, Membership]:
    return {
        key: Membership(problem=problem, turn=turn, start_s=start_s, quote=quote, shown_to_model=shown)
        for key, problem, turn, start_s, quote, shown in rows
    }


def members_query(id: str) -> Select[str]:
    return select(_MEMBERS.conversation).where(_MEMBERS.problem == id)


def member_keys(db: Connection, id: str) -> list[str]:
    return list(db.scalars(members_query(id).order_by(_MEMBERS.conversation)))


def member_counts(db: Connection, since: datetime | None = None) -> dict[str, int]:
    """How many members each problem has, or how many of them started after `since`."""
    query = select(_MEMBERS.problem, func.count()).where(_MEMBERS.problem.is_not(None))
    if since:
        query = query.join(listings, listings.c.conversation == _MEMBERS.conversation)
        query = query.where(listings.c.started_at > since)
    return {row[0]: row[1] for row in db.execute(query.group_by(_MEMBERS.problem))}


def members_page(db: Connection, id: str, offset: int, limit: int) -> dict[str, Membership]:
    """Those with a time to play from come first."""
    query = select(problem_members).where(_MEMBERS.problem == id)
    query = query.order_by(_MEMBERS.start_s.is_(None), _MEMBERS.conversation).offset(offset).limit(limit)
    return _by_key(db.execute(query))


def save_members(db: Connection, by_key: Mapping[str, Membership]) -> None:
    remove_members(db, by_key)
    if rows := [{"conversation": key, **vars(membership)} for key, membership in by_key.items()]:
        db.execute(insert(problem_members), rows)


def remove_members(db: Connection, keys: Collection[str]) -> None:
    for page in in_pages(keys):
        db.execute(delete(problem_members).where(_MEMBERS.conversation.in_(page)))


def move_members(db: Connection, source: str, target: str) -> None:
    db.execute(update(problem_members).where(_MEMBERS.problem == source).values(problem=target))


def timeline(db: Connection, since: datetime) -> list[tuple[str, datetime, str | None]]:
    """The key, time and problem of each real conversation since then, oldest first."""
    columns = listings.c
    query = (
        select(columns.conversation, columns.at, _MEMBERS.problem)
        .outerjoin_from(listings, problem_members, columns.conversation == _MEMBERS.conversation)
        .where(columns.at >= since, columns.origin == "production")
    )
    return [(key, at, problem) for key, at, problem in db.execute(query.order_by(columns.at))]


def reply_to(db: Connection, request: str) -> str | None:
    text: str | None = db.scalar(select(problem_replies.c.text).where(problem_replies.c.request == request))
    return text


def add_reply(db: Connection, request: str, text: str) -> None:
    db.execute(upsert(db, problem_replies).on_conflict_do_nothing(), {"request": request, "text": text})


def remove_replies(db: Connection) -> None:
    db.execute(delete(problem_replies))
