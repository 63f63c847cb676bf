"""Rating rounds, their items, and each rater's share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from secondear.records.round import Assignment, Response, Round, RoundItem
from secondear.store.database import in_pages
from secondear.store.schema import assignments, round_items, rounds

_ROUND = TypeAdapter(Round)
_ITEM = TypeAdapter(RoundItem)
_ASSIGNMENT = TypeAdapter(Assignment)
_RESPONSE = TypeAdapter(Response)


def add(db: Connection, round: Round, items: Sequence[RoundItem]) -> Round:
    content = _ROUND.dump_python(round, mode="json")
    number = db.execute(insert(rounds).values(content=content).returning(rounds.c.number)).scalar_one()
    rows = [
        {
            "id": item.id,
            "round": number,
            "conversation": item.conversation,
            "content": _ITEM.dump_python(item, mode="json"),
        }
        for item in items
    ]
    db.execute(insert(round_items), rows)
    return replace(round, number=number)


def change(db: Connection, round: Round) -> None:
    db.execute(
        update(rounds)
        .where(rounds.c.number == round.number)
        .values(content=_ROUND.dump_python(round, mode="json"))
    )


def remove(db: Connection, number: int) -> None:
    db.execute(delete(assignments).where(assignments.c.round == number))
    db.execute(delete(round_items).where(round_items.c.round == number))
    db.execute(delete(rounds).where(rounds.c.number == number))


def every(db: Connection) -> dict[int, Round]:
    rows = db.execute(select(rounds).order_by(rounds.c.number))
    return {row.number: _ROUND.validate_python(row.content | {"number": row.number}) for row in rows}


def items(db: Connection, round: int) -> list[RoundItem]:
    query = select(round_items.c.content).where(round_items.c.round == round).order_by(round_items.c.id)
    return [_ITEM.validate_python(content) for content in db.scalars(query)]


def item(db: Connection, id: str) -> tuple[int, RoundItem] | None:
    """Returns the number of an item's round, and the item."""
    row = db.execute(select(round_items).where(round_items.c.id == id)).first()
    return (row.round, _ITEM.validate_python(row.content)) if row else None


def assign(db: Connection, new_assignments: Sequence[Assignment]) -> None:
    if new_assignments:
        db.execute(
            insert(assignments),
            [_ASSIGNMENT.dump_python(assignment, mode="json") for assignment in new_assignments],
        )


def unassign(db: Connection, ids: Sequence[str]) -> None:
    for page in in_pages(ids):
        db.execute(delete(assignments).where(assignments.c.id.in_(page)))


def respond(db: Connection, assignment: Assignment) -> None:
    values = {"done": assignment.done, "response": _RESPONSE.dump_python(assignment.response, mode="json")}
    db.execute(update(assignments).where(assignments.c.id == assignment.id).values(values))


def assigned(db: Connection, **equal: Any) -> list[Assignment]:
    """Returns the assignments with this `id`, `round`, `item` or `rater`, in the order of rating."""
    columns = assignments.c
    conditions: list[ColumnElement[bool]] = [columns[name] == value for name, value in equal.items()]
    query = select(assignments).where(*conditions).order_by(columns.round, columns.position, columns.id)
    return [_ASSIGNMENT.validate_python(row._asdict()) for row in db.execute(query)]
