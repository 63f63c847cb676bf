"""Which simulated conversations are finished, and by which version of an agent; and the others' replies."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, delete, insert, select

from secondear.records.json_form import JsonForm
from secondear.records.reply import Reply
from secondear.store.database import in_pages, upsert
from secondear.store.schema import trial_replies, trials

_REPLY = JsonForm(Reply)


def add(db: Connection, key: str, agent: str, version: str, place: str, is_finished: bool) -> None:
    db.execute(
        insert(trials).values(
            conversation=key, agent=agent, version=version, place=place, finished=is_finished
        )
    )


def finished(db: Connection, keys: Sequence[str]) -> set[str]:
    return set(
        db.scalars(select(trials.c.conversation).where(trials.c.conversation.in_(keys), trials.c.finished))
    )


def of_agent(db: Connection, agent: str) -> list[tuple[str, str, str]]:
    """Each conversation's key, version and place."""
    query = select(trials.c.conversation, trials.c.version, trials.c.place).where(trials.c.agent == agent)
    return [(key, version, place) for key, version, place in db.execute(query)]


def add_reply(db: Connection, key: str, request: str, reply: Reply) -> None:
    row = {"conversation": key, "request": request, "content": _REPLY.write(reply)}
    db.execute(upsert(db, trial_replies).on_conflict_do_nothing(), row)


def replies_of(db: Connection, key: str) -> dict[str, Reply]:
    """Returns the model replies of an unfinished conversation, by request."""
    rows = db.execute(select(trial_replies).where(trial_replies.c.conversation == key))
    return {row.request: _REPLY.read(row.content) for row in rows}


def remove_replies(db: Connection, keys: Collection[str]) -> None:
    for page in in_pages(keys):
        db.execute(delete(trial_replies).where(trial_replies.c.conversation.in_(page)))
