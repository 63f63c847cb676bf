"""Verdicts on judges. A later one takes over from an earlier, which is kept."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection, func, insert, select

from secondear.records.json_form import JsonForm
from secondear.records.verdict import Verdict, Verdicts
from secondear.store.schema import verdicts

_RECORD = JsonForm(Verdict)


def add(db: Connection, new_verdicts: Sequence[Verdict]) -> None:
    now = datetime.now(UTC)
    for verdict in new_verdicts:
        row = {"fingerprint": verdict.fingerprint, "dimension": verdict.dimension, "made_at": now}
        db.execute(insert(verdicts), row | {"content": _RECORD.to_column(verdict)})


def current(db: Connection) -> Verdicts:
    columns = verdicts.c
    latest = select(func.max(columns.number)).group_by(columns.fingerprint, columns.dimension)
    query = select(columns.content).where(columns.number.in_(latest)).order_by(columns.number.desc())
    return Verdicts([_RECORD.from_column(content) for content in db.scalars(query)])
