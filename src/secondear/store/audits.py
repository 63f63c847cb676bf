"""Audits of judges. A later one takes over from an earlier, which is kept."""

from collections.abc import Sequence

from sqlalchemy import Connection, insert, select

from secondear.records.audit import Audit
from secondear.records.json_form import JsonForm
from secondear.store.schema import audits

_RECORD = JsonForm(Audit)


def add(db: Connection, new_audits: Sequence[Audit]) -> None:
    for audit in new_audits:
        db.execute(insert(audits).values(content=_RECORD.to_column(audit)))


def newest_first(db: Connection) -> list[Audit]:
    return list(
        map(_RECORD.from_column, db.scalars(select(audits.c.content).order_by(audits.c.number.desc())))
    )
