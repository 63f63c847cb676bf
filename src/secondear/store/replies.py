"""Every reply from a model, usable or not. They are the cache, the evidence and the bill."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, func, insert, select

from secondear.records.conversation import ToolCall
from secondear.records.reply import Reply, Usage
from secondear.store.schema import replies, run_members

# These run for every request, and building a statement takes longer than running it.
_INSERT = insert(replies)
_OF_JUDGE = (
    select(replies)
    .where(replies.c.conversation.in_(bindparam("keys")), replies.c.judge == bindparam("judge"))
    .order_by(replies.c.number)
)


class PaidReply(NamedTuple):
    key: str  # of its conversation
    judge: str  # a fingerprint
    request: str
    reply: Reply


def add(db: Connection, key: str, judge: str, request: str, reply: Reply) -> None:
    add_all(db, [PaidReply(key, judge, request, reply)])


def add_all(db: Connection, paid_replies: Sequence[PaidReply]) -> None:
    rows = []
    for key, judge, request, reply in paid_replies:
        row = {"conversation": key, "judge": judge, "request": request, "received_at": datetime.now(UTC)}
        calls = [asdict(call) for call in reply.tool_calls]
        rows.append(row | vars(reply) | vars(reply.usage) | {"tool_calls": calls})
    if rows:
        db.execute(_INSERT, rows)


def by_request(db: Connection, keys: Sequence[str], judge: str) -> dict[tuple[str, str], list[Reply]]:
    """Returns a judge's replies by conversation and request, oldest first."""
    grouped = defaultdict(list)
    for row in db.execute(_OF_JUDGE, {"keys": list(keys), "judge": judge}):
        grouped[row.conversation, row.request].append(_reply(row))
    return grouped


def requests_of(db: Connection, judge: str) -> Iterator[tuple[str, str]]:
    """The conversation and the request of each of a judge's replies."""
    for row in db.execute(select(replies.c.conversation, replies.c.request).where(replies.c.judge == judge)):
        yield row.conversation, row.request


def of(db: Connection, key: str) -> Iterator[tuple[str, datetime, Reply]]:
    """A conversation's replies, each with its judge's fingerprint and its time."""
    for row in db.execute(select(replies).where(replies.c.conversation == key).order_by(replies.c.number)):
        yield row.judge, row.received_at, _reply(row)


def usage_in_run(db: Connection, run: int, judge: str) -> Usage:
    """All that this judge has ever cost on a run's conversations."""
    columns = replies.c
    members = select(run_members.c.conversation).where(run_members.c.run == run)
    sums = [func.coalesce(func.sum(columns[field.name]), 0).label(field.name) for field in fields(Usage)]
    unpriced = (func.count() - func.count(columns.cost_usd)).label("unpriced")
    row = db.execute(
        select(*sums, unpriced).where(columns.judge == judge, columns.conversation.in_(members))
    ).one()
    return replace(_usage(row), cost_usd=None) if row.unpriced else _usage(row)


def _usage(row: Row[*tuple[Any, ...]]) -> Usage:
    return Usage(**{field.name: row._mapping[field.name] for field in fields(Usage)})


def _reply(row: Row[Any]) -> Reply:
    return Reply(
        text=row.text,
        raw=row.raw,
        finish=row.finish,
        served_model=row.served_model,
        usage=_usage(row),
        tool_calls=tuple(ToolCall(**call) for call in row.tool_calls or ()),
    )


def spent_since(db: Connection, start: datetime, judge: str | None) -> tuple[float, int]:
    """The cost in USD and the number of conversations, of one judge or of all."""
    columns = replies.c
    query = select(func.coalesce(func.sum(columns.cost_usd), 0), func.count(columns.conversation.distinct()))
    query = query.where(columns.received_at >= start)
    if judge:
        query = query.where(columns.judge == judge)
    usd, count = db.execute(query).one()
    return usd or 0.0, count
