"""Alerts, and the state of each stream and fixed limit that is watched."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, delete, insert, select, update

from secondear.records.json_form import JsonForm
from secondear.records.monitoring import Alert
from secondear.store.database import in_pages, upsert
from secondear.store.schema import alerts, streams

_RECORD = JsonForm(Alert)
_RECENT = 500
_LIMITS = ""  # the row of `streams` that holds the fixed limits, under a name that no stream has


def save(db: Connection, alert: Alert) -> None:
    """Stores an alert, and sets its id if it is new."""
    content = _RECORD.write(alert)
    if alert.id:
        db.execute(update(alerts).where(alerts.c.number == alert.id).values(content=content))
    else:
        alert.id = db.execute(insert(alerts).values(content=content).returning(alerts.c.number)).scalar_one()


def newest_first(db: Connection) -> list[Alert]:
    recent = []
    for number, content in db.execute(select(alerts).order_by(alerts.c.number.desc()).limit(_RECENT)):
        alert = _RECORD.read(content)
        alert.id = number
        recent.append(alert)
    return recent


def stream_states(db: Connection, names: Collection[str] | None = None) -> dict[str, str]:
    query = select(streams).where(streams.c.name != _LIMITS).order_by(streams.c.name)
    queries = (
        [query] if names is None else [query.where(streams.c.name.in_(page)) for page in in_pages(names)]
    )
    return {name: content for statement in queries for name, content in db.execute(statement)}


def stream_names(db: Connection) -> set[str]:
    return set(db.scalars(select(streams.c.name).where(streams.c.name != _LIMITS)))


def limits_state(db: Connection) -> str | None:
    state: str | None = db.scalar(select(streams.c.content).where(streams.c.name == _LIMITS))
    return state


def save_limits(db: Connection, state: str) -> None:
    save_streams(db, {_LIMITS: state})


def save_streams(db: Connection, states: Mapping[str, str]) -> None:
    if rows := [{"name": name, "content": content} for name, content in states.items()]:
        adding = upsert(db, streams)
        db.execute(
            adding.on_conflict_do_update(index_elements=["name"], set_={"content": adding.excluded.content}),
            rows,
        )


def remove_stream(db: Connection, name: str) -> None:
    """Deletes a stream, and the alerts that it alone raised."""
    db.execute(delete(streams).where(streams.c.name == name))
    alert_ids = [alert.id for alert in newest_first(db) if list(alert.signals) == [name]]
    db.execute(delete(alerts).where(alerts.c.number.in_(alert_ids)))
