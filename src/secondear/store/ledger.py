"""Gates' evidence and approvals, in a chain: each entry's hash covers its text and the hash before it."""

import hashlib
from dataclasses import dataclass

from sqlalchemy import Connection, insert, select

from secondear.records.errors import InputError
from secondear.store.schema import ledger


@dataclass(frozen=True)
class Entry:
    kind: str
    content: str
    hash: str


def append(db: Connection, kind: str, content: str) -> None:
    earlier = verified(db)
    hash = _hash(earlier[-1].hash if earlier else "", kind, content)
    db.execute(insert(ledger).values(number=len(earlier) + 1, kind=kind, content=content, hash=hash))


def verified(db: Connection) -> list[Entry]:
    entries: list[Entry] = []
    for number, kind, content, hash in db.execute(select(ledger).order_by(ledger.c.number)):
        if hash != _hash(entries[-1].hash if entries else "", kind, content):
            raise InputError(
                f"The record of gates and approvals was altered at or before entry {number}. Restore the "
                "workspace from a backup."
            )
        entries.append(Entry(kind, content, hash))
    return entries


def _hash(previous: str, kind: str, content: str) -> str:
    return hashlib.sha256(f"{previous}\n{kind}\n{content}".encode()).hexdigest()
