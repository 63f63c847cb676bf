"""Saved cohorts, by name."""

from sqlalchemy import Connection, delete, insert, select

from secondear.records.cohort import Cohort
from secondear.records.json_form import JsonForm
from secondear.store.schema import cohorts

_RECORD = JsonForm(Cohort)


def add(db: Connection, cohort: Cohort) -> None:
    db.execute(insert(cohorts).values(name=cohort.name, content=_RECORD.to_column(cohort)))


def remove(db: Connection, name: str) -> None:
    db.execute(delete(cohorts).where(cohorts.c.name == name))


def by_name(db: Connection) -> dict[str, Cohort]:
    rows = db.execute(select(cohorts.c.name, cohorts.c.content).order_by(cohorts.c.name))
    return {name: _RECORD.from_column(content) for name, content in rows}
