"""The durable queue. A job is done in the transaction that stores its results, so it counts once."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, get_args

from sqlalchemy import ColumnElement, Connection, case, delete, func, select, update

from secondear.records.monitoring import JobKind, Pause, QueuedJob
from secondear.store.database import in_pages, upsert
from secondear.store.schema import jobs

LEASE_S = 10  # a living worker renews it
_RETRY_AFTER_S = (1, 5, 60)
_DIED = "The worker stopped while it had this."
_COLUMNS = jobs.c
_OF_CONVERSATIONS = [kind for kind in get_args(JobKind) if kind not in ("duty", "background")]
_FIELDS = [_COLUMNS[name] for name in QueuedJob.__annotations__]


def add(db: Connection, new_jobs: Sequence[QueuedJob], after_s: float = 0, again: bool = True) -> None:
    """Queues the jobs.

    With `again`, a job that is already queued starts afresh, and the results of the worker that holds it are
    discarded.
    """
    if not new_jobs:
        return
    adding = upsert(db, jobs).values(attempts=0, due_at=_in(after_s))
    fresh: dict[str, Any] = {"attempts": 0, "holder": None, "error": None}
    fresh |= {"payload": adding.excluded.payload, "due_at": adding.excluded.due_at}
    adding = (
        adding.on_conflict_do_update(index_elements=["kind", "subject"], set_=fresh)
        if again
        else adding.on_conflict_do_nothing()
    )
    rows = {(job.kind, job.subject): dict(job.payload) for job in new_jobs}
    db.execute(adding, [{"kind": k, "subject": s, "payload": payload} for (k, s), payload in rows.items()])


def any_due(db: Connection, kind: JobKind, subject: str | None = None) -> bool:
    return db.scalar(select(_COLUMNS.subject).where(*_due(kind, subject)).limit(1)) is not None


def claim(
    db: Connection, kind: JobKind, holder: str, most: int, subject: str | None = None
) -> list[QueuedJob]:
    """Leases up to `most` due jobs to a worker.

    A job that has been tried before goes alone, so that one that crashes its worker takes no others with it.
    """
    query = select(*_FIELDS).where(*_due(kind, subject)).order_by(_COLUMNS.due_at).limit(most)
    due = [QueuedJob(**row._asdict()) for row in db.execute(query)]
    taken = due[:1] if due and due[0].attempts else [job for job in due if not job.attempts]
    if taken and kind != "duty" and taken[0].attempts > len(_RETRY_AFTER_S):
        _change(db, taken, due_at=None, holder=None)
        return []
    _change(db, taken, holder=holder, due_at=_in(LEASE_S), attempts=_COLUMNS.attempts + 1, error=_DIED)
    return taken


def renew(db: Connection, holders: Sequence[str]) -> None:
    db.execute(update(jobs).where(_COLUMNS.holder.in_(holders)).values(due_at=_in(LEASE_S)))


def held_by(db: Connection, holder: str) -> set[str]:
    return set(db.scalars(select(_COLUMNS.subject).where(_COLUMNS.holder == holder)))


def finish(db: Connection, holder: str) -> None:
    db.execute(delete(jobs).where(_COLUMNS.holder == holder))


def put_off(db: Connection, holder: str, job: QueuedJob, until: datetime, **changes: Any) -> None:
    """Postpones a job without counting a failed attempt."""
    _change(
        db,
        [job],
        holder_is=holder,
        **{"due_at": until, "holder": None, "attempts": 0, "error": None} | changes,
    )


def pause(db: Connection, holder: str, job: QueuedJob, wait: Pause) -> None:
    """Postpones a job that its provider cannot take now. The others of its kind wait behind it."""
    put_off(db, holder, job, wait.until, error=wait.reason[:500])


def pause_of(db: Connection, kind: JobKind) -> Pause | None:
    query = select(_COLUMNS.due_at, _COLUMNS.error).where(_COLUMNS.kind == kind, _is_paused())
    row = db.execute(query.limit(1)).first()
    return Pause(until=row.due_at, reason=row.error) if row else None


def fail(db: Connection, holder: str, job: QueuedJob, error: str) -> bool:
    """Records a failed attempt, and returns whether the job is now parked."""
    is_last = job.attempts >= len(_RETRY_AFTER_S) and job.kind != "duty"
    due_at = None if is_last else _in(_RETRY_AFTER_S[min(job.attempts, len(_RETRY_AFTER_S) - 1)])
    _change(db, [job], holder_is=holder, due_at=due_at, holder=None, error=error[:500])
    return is_last


def waiting(db: Connection, kind: JobKind, subjects: Sequence[str]) -> set[str]:
    query = select(_COLUMNS.subject).where(_COLUMNS.kind == kind, _COLUMNS.due_at.is_not(None))
    return set(db.scalars(query.where(_COLUMNS.subject.in_(subjects))))


def depths(db: Connection) -> dict[str, int]:
    """Counts the jobs of each kind. Parked jobs are counted apart, under "parked"."""
    state = case((_COLUMNS.due_at.is_(None), "parked"), else_=_COLUMNS.kind).label("state")
    query = select(state, func.count()).where(_COLUMNS.kind.in_(_OF_CONVERSATIONS)).group_by("state")
    return {name: count for name, count in db.execute(query)}  # noqa: C416


def in_trouble(db: Connection, most: int) -> list[QueuedJob]:
    """The parked ones, and duties that failed when last tried."""
    failing = (_COLUMNS.kind == "duty") & _COLUMNS.error.is_not(None) & _COLUMNS.holder.is_(None)
    query = select(*_FIELDS).where(_COLUMNS.due_at.is_(None) | failing).limit(most)
    return [replace(QueuedJob(**row._asdict()), payload={}) for row in db.execute(query)]  # links are secret


def unpark(db: Connection) -> int:
    """Makes the parked jobs and the paused ones due, and returns how many there were."""
    return _make_due(db, _COLUMNS.due_at.is_(None) | _is_paused())


def unpark_failed_with(db: Connection, kind: JobKind, words: str) -> None:
    _make_due(db, (_COLUMNS.kind == kind) & _COLUMNS.due_at.is_(None) & _COLUMNS.error.contains(words))


def extend(db: Connection, job: QueuedJob, taking_over: str | None = None) -> None:
    """Queues a job, keeping the payload of the job that it replaces and that of `taking_over`'s job."""
    conditions = (_COLUMNS.kind == job.kind, _COLUMNS.subject.in_([job.subject, taking_over or job.subject]))
    earlier = {
        name: part
        for payload in db.scalars(select(_COLUMNS.payload).where(*conditions))
        for name, part in payload.items()
    }
    add(db, [replace(job, payload=earlier | dict(job.payload))] if earlier or job.payload else [])


def remove(db: Connection, subjects: Sequence[str], *kinds: JobKind) -> None:
    for page in in_pages(subjects):
        db.execute(
            delete(jobs).where(_COLUMNS.kind.in_(kinds or _OF_CONVERSATIONS), _COLUMNS.subject.in_(page))
        )


def _make_due(db: Connection, condition: ColumnElement[bool]) -> int:
    return db.execute(update(jobs).where(condition).values(due_at=_in(0), attempts=0)).rowcount


def _is_paused() -> ColumnElement[bool]:
    """Only a pause leaves a job that waits with an error, but with no attempt counted."""
    return (_COLUMNS.due_at > _in(0)) & (_COLUMNS.attempts == 0) & _COLUMNS.error.is_not(None)


def _due(kind: JobKind, subject: str | None) -> list[ColumnElement[bool]]:
    return [
        _COLUMNS.kind == kind,
        _COLUMNS.due_at <= _in(0),
        *([_COLUMNS.subject == subject] if subject else []),
    ]


def _change(db: Connection, chosen: Sequence[QueuedJob], holder_is: str | None = None, **values: Any) -> None:
    if chosen:
        conditions = [_COLUMNS.kind == chosen[0].kind, _COLUMNS.subject.in_([job.subject for job in chosen])]
        if holder_is:
            conditions.append(_COLUMNS.holder == holder_is)
        db.execute(update(jobs).where(*conditions).values(values))


def _in(seconds: float) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=seconds)
