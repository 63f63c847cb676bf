"""Audits of judges. A later one takes over from an earlier, which is kept."""

from collections.abc import Sequence

from pydantic import TypeAdapter
from sqlalchemy import Connection, insert, select

from secondear.records.audit import Audit
from secondear.store.schema import audits

_RECORD = TypeAdapter(Audit)


def add(db: Connection, new_audits: Sequence[Audit]) -> None:
    for audit in new_audits:
        db.execute(insert(audits).values(content=_RECORD.dump_python(audit, mode="json")))


def newest_first(db: Connection) -> list[Audit]:
    return list(
        map(_RECORD.validate_python, db.scalars(select(audits.c.content).order_by(audits.c.number.desc())))
    )
