"""Rating rounds, their items, and each rater's share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from secondear.records.json_form import JsonForm
from secondear.records.round import Assignment, Response, Round, RoundItem
from secondear.store.database import in_pages
from secondear.store.schema import assignments, round_items, rounds

_ROUND = JsonForm(Round)
_ITEM = JsonForm(RoundItem)
_ASSIGNMENT = JsonForm(Assignment)
_RESPONSE = JsonForm(Response)


def add(db: Connection, round: Round, items: Sequence[RoundItem]) -> Round:
    content = _ROUND.to_column(round)
    number = db.execute(insert(rounds).values(content=content).returning(rounds.c.number)).scalar_one()
    rows = [
        {
            "id": item.id,
            "round": number,
            "conversation": item.conversation,
            "content": _ITEM.to_column(item),
        }
        for item in items
    ]
    db.execute(insert(round_items), rows)
    return replace(round, number=number)


def change(db: Connection, round: Round) -> None:
    db.execute(update(rounds).where(rounds.c.number == round.number).values(content=_ROUND.to_column(round)))


def remove(db: Connection, number: int) -> None:
    db.execute(delete(assignments).where(assignments.c.round == number))
    db.execute(delete(round_items).where(round_items.c.round == number))
    db.execute(delete(rounds).where(rounds.c.number == number))


def every(db: Connection) -> dict[int, Round]:
    rows = db.execute(select(rounds).order_by(rounds.c.number))
    return {row.number: _ROUND.from_column(row.content | {"number": row.number}) for row in rows}


def items(db: Connection, round: int) -> list[RoundItem]:
    query = select(round_items.c.content).where(round_items.c.round == round).order_by(round_items.c.id)
    return [_ITEM.from_column(content) for content in db.scalars(query)]


def item(db: Connection, id: str) -> tuple[int, RoundItem] | None:
    """Returns the number of an item's round, and the item."""
    row = db.execute(select(round_items).where(round_items.c.id == id)).first()
    return (row.round, _ITEM.from_column(row.content)) if row else None


def assign(db: Connection, new_assignments: Sequence[Assignment]) -> None:
    if new_assignments:
        db.execute(
            insert(assignments),
            [_ASSIGNMENT.to_column(assignment) for assignment in new_assignments],
        )


def unassign(db: Connection, ids: Sequence[str]) -> None:
    for page in in_pages(ids):
        db.execute(delete(assignments).where(assignments.c.id.in_(page)))


def respond(db: Connection, assignment: Assignment) -> None:
    values = {"done": assignment.done, "response": _RESPONSE.to_column(assignment.response)}
    db.execute(update(assignments).where(assignments.c.id == assignment.id).values(values))


def assigned(db: Connection, **equal: Any) -> list[Assignment]:
    """Returns the assignments with this `id`, `round`, `item` or `rater`, in the order of rating."""
    columns = assignments.c
    conditions: list[ColumnElement[bool]] = [columns[name] == value for name, value in equal.items()]
    query = select(assignments).where(*conditions).order_by(columns.round, columns.position, columns.id)
    return [_ASSIGNMENT.from_column(row._asdict()) for row in db.execute(query)]
