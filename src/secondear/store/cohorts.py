"""Saved cohorts, by name."""

from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, insert, select

from secondear.records.cohort import Cohort
from secondear.store.schema import cohorts

_RECORD = TypeAdapter(Cohort)


def add(db: Connection, cohort: Cohort) -> None:
    db.execute(insert(cohorts).values(name=cohort.name, content=_RECORD.dump_python(cohort, mode="json")))


def remove(db: Connection, name: str) -> None:
    db.execute(delete(cohorts).where(cohorts.c.name == name))


def by_name(db: Connection) -> dict[str, Cohort]:
    rows = db.execute(select(cohorts.c.name, cohorts.c.content).order_by(cohorts.c.name))
    return {name: _RECORD.validate_python(content) for name, content in rows}
