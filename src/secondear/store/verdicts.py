"""Verdicts on judges. A later one takes over from an earlier, which is kept."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import TypeAdapter
from sqlalchemy import Connection, func, insert, select

from secondear.records.verdict import Verdict, Verdicts
from secondear.store.schema import verdicts

_RECORD = TypeAdapter(Verdict)


def add(db: Connection, new_verdicts: Sequence[Verdict]) -> None:
    now = datetime.now(UTC)
    for verdict in new_verdicts:
        row = {"fingerprint": verdict.fingerprint, "dimension": verdict.dimension, "made_at": now}
        db.execute(insert(verdicts), row | {"content": _RECORD.dump_python(verdict, mode="json")})


def current(db: Connection) -> Verdicts:
    columns = verdicts.c
    latest = select(func.max(columns.number)).group_by(columns.fingerprint, columns.dimension)
    query = select(columns.content).where(columns.number.in_(latest)).order_by(columns.number.desc())
    return Verdicts([_RECORD.validate_python(content) for content in db.scalars(query)])
