"""The defects that each judge is shown to hear."""

from sqlalchemy import Connection, delete, insert, select

from secondear.records.json_form import JsonForm
from secondear.records.routing import DefectSensitivity
from secondear.store.schema import ears

_RECORD = JsonForm(DefectSensitivity)


def save(db: Connection, sensitivity: DefectSensitivity) -> None:
    remove(db, sensitivity.fingerprint)
    db.execute(
        insert(ears).values(fingerprint=sensitivity.fingerprint, content=_RECORD.to_column(sensitivity))
    )


def remove(db: Connection, fingerprint: str) -> None:
    db.execute(delete(ears).where(ears.c.fingerprint == fingerprint))


def by_fingerprint(db: Connection) -> dict[str, DefectSensitivity]:
    return {row.fingerprint: _RECORD.from_column(row.content) for row in db.execute(select(ears))}
