"""What each tuned rubric was tuned on, and where it was written. No words are kept here."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, delete, select

from secondear.records.fingerprint import fingerprint
from secondear.store.database import upsert
from secondear.store.schema import replies, tunings

PROPOSER = "proposer of guidance"  # stands in place of a judge's fingerprint among the replies


@dataclass(frozen=True, kw_only=True)
class Tuning:
    keys: list[str]
    sentences: list[str]  # a hash of each that a model wrote, by which a copy is known
    file: str | None = None


def add(db: Connection, tuning: Tuning) -> None:
    row = {"id": fingerprint(tuning), "content": asdict(tuning)}
    db.execute(upsert(db, tunings).on_conflict_do_nothing(), row)


def every(db: Connection) -> list[Tuning]:
    return [Tuning(**row.content) for row in db.execute(select(tunings).order_by(tunings.c.id))]


def remove_proposals(db: Connection) -> None:
    db.execute(delete(replies).where(replies.c.judge == PROPOSER))
