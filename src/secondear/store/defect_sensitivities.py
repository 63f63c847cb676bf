"""The defects that each judge is shown to hear."""

from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, insert, select

from secondear.records.routing import DefectSensitivity
from secondear.store.schema import ears

_RECORD = TypeAdapter(DefectSensitivity)


def save(db: Connection, sensitivity: DefectSensitivity) -> None:
    remove(db, sensitivity.fingerprint)
    db.execute(
        insert(ears).values(
            fingerprint=sensitivity.fingerprint, content=_RECORD.dump_python(sensitivity, mode="json")
        )
    )


def remove(db: Connection, fingerprint: str) -> None:
    db.execute(delete(ears).where(ears.c.fingerprint == fingerprint))


def by_fingerprint(db: Connection) -> dict[str, DefectSensitivity]:
    return {row.fingerprint: _RECORD.validate_python(row.content) for row in db.execute(select(ears))}
