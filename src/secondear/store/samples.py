"""Which conversations were drawn for something, and with what probability."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from secondear.store.database import upsert
from secondear.store.schema import samples


def save(db: Connection, name: str, probabilities: Mapping[str, float]) -> None:
    """`probabilities` is by conversation key."""
    insert = upsert(db, samples)
    changes = {"probability": insert.excluded.probability}
    rows = [{"name": name, "conversation": key, "probability": p} for key, p in probabilities.items()]
    if rows:
        db.execute(insert.on_conflict_do_update(index_elements=["name", "conversation"], set_=changes), rows)


def named(db: Connection, name: str) -> dict[str, float]:
    rows = db.execute(select(samples.c.conversation, samples.c.probability).where(samples.c.name == name))
    return {key: probability for key, probability in rows}  # noqa: C416


def of_round(number: int) -> str:
    """A round's sample lists all that it could have drawn, since a later round may draw those."""
    return f"round:{number}"
