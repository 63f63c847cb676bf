"""What is known of each background job. The queue only says whose turn it is."""

from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, func, insert, select, update

from secondear.records.background import ACTIVE, BackgroundJob
from secondear.records.json_form import JsonForm
from secondear.store.schema import background_jobs

_RECORD = JsonForm(BackgroundJob)
_COLUMNS = background_jobs.c
_NEWEST_FIRST = select(_COLUMNS.content).order_by(_COLUMNS.number.desc())


def add(db: Connection, job: BackgroundJob) -> int:
    number = (db.scalar(select(func.max(_COLUMNS.number))) or 0) + 1
    db.execute(insert(background_jobs).values(_row(replace(job, number=number))))
    return number


def save(db: Connection, job: BackgroundJob) -> None:
    db.execute(update(background_jobs).where(_COLUMNS.number == job.number).values(_row(job)))


def find(db: Connection, number: int) -> BackgroundJob | None:
    content = db.scalar(_NEWEST_FIRST.where(_COLUMNS.number == number))
    return _RECORD.read(content) if content else None


def latest(db: Connection, most: int | None = None) -> list[BackgroundJob]:
    return list(map(_RECORD.read, db.scalars(_NEWEST_FIRST.limit(most))))


def active(db: Connection) -> list[BackgroundJob]:
    return list(map(_RECORD.read, db.scalars(_NEWEST_FIRST.where(_COLUMNS.state.in_(ACTIVE)))))


def _row(job: BackgroundJob) -> dict[str, Any]:
    return {"number": job.number, "state": job.state, "content": _RECORD.write(job)}
