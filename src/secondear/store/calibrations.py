"""The calibration in force for each judge."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, insert, select

from secondear.records.calibration import Calibration
from secondear.records.json_form import JsonForm
from secondear.store.schema import calibrations

_RECORD = JsonForm(Calibration)


def save(db: Connection, calibration: Calibration) -> None:
    remove(db, [calibration.base_fingerprint])
    content = _RECORD.to_column(calibration)
    db.execute(insert(calibrations).values(base_fingerprint=calibration.base_fingerprint, content=content))


def remove(db: Connection, base_fingerprints: Collection[str]) -> None:
    db.execute(delete(calibrations).where(calibrations.c.base_fingerprint.in_(base_fingerprints)))


def current(db: Connection) -> list[Calibration]:
    query = select(calibrations.c.content).order_by(calibrations.c.base_fingerprint)
    return [_RECORD.from_column(content) for content in db.scalars(query)]
