"""Which simulated conversations are finished, and by which version of an agent."""

from collections.abc import Sequence

from sqlalchemy import Connection, insert, select

from secondear.store.schema import trials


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
