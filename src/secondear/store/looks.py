"""The looks that have been taken at each question, with a sketch of the rows that each one saw."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, insert, select

from secondear.store.schema import looks


@dataclass(frozen=True, kw_only=True)
class Look:
    question: str  # a hash
    digest: str  # of all the rows
    number: int
    size: int  # in rows
    sketch: list[int]  # the smallest of the rows' hashes


def add(db: Connection, look: Look) -> None:
    db.execute(insert(looks).values(asdict(look)))


def number_of(db: Connection, question: str, digest: str) -> int | None:
    """Returns the number of the look that saw exactly these rows, if there was one."""
    query = select(looks.c.number).where(looks.c.question == question, looks.c.digest == digest)
    number: int | None = db.scalar(query)
    return number


def smaller_than(db: Connection, question: str, size: int) -> Iterator[Look]:
    query = select(looks).where(looks.c.question == question, looks.c.size < size)
    return (Look(**row) for row in db.execute(query).mappings())
