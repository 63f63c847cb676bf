"""Which conversations were drawn for something, and with what probability."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, select

from secondear.store.conversations import keys_where
from secondear.store.database import in_pages, upsert
from secondear.store.schema import samples

_PICKED = "picked:"


def save(db: Connection, name: str, probabilities: Mapping[str, float]) -> None:
    """`probabilities` is by conversation key. Any that has been forgotten since the draw is passed over."""
    insert = upsert(db, samples)
    changes = {"probability": insert.excluded.probability}
    stored = set(keys_where(db, "key", probabilities))
    rows = [
        {"name": name, "conversation": key, "probability": p}
        for key, p in probabilities.items()
        if key in stored
    ]
    if rows:
        db.execute(insert.on_conflict_do_update(index_elements=["name", "conversation"], set_=changes), rows)


def named(db: Connection, name: str) -> dict[str, float]:
    rows = db.execute(select(samples.c.conversation, samples.c.probability).where(samples.c.name == name))
    return {key: probability for key, probability in rows}  # noqa: C416


def of_round(number: int) -> str:
    """Names a round's sample. It lists all that could have been drawn, as a later round may draw those."""
    return f"round:{number}"


def of_judge(fingerprint: str) -> str:
    return f"judge:{fingerprint}"


def picked_for(fingerprint: str) -> str:
    """Names the sample of conversations that were sent to a judge because of their content.

    They are not a random draw, so its scores on them stand for no others.
    """
    return _PICKED + fingerprint


def picked(db: Connection, keys: Sequence[str]) -> set[tuple[str, str]]:
    """Pairs of a key and a judge's fingerprint."""
    query = select(samples.c.conversation, samples.c.name).where(samples.c.conversation.in_(keys))
    return {(key, name.removeprefix(_PICKED)) for key, name in db.execute(query) if name.startswith(_PICKED)}


def remove(db: Connection, name: str, keys: Sequence[str]) -> None:
    for page in in_pages(keys):
        db.execute(delete(samples).where(samples.c.name == name, samples.c.conversation.in_(page)))
