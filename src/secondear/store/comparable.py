"""What a form may offer to compare, read from the listings."""

from sqlalchemy import Connection, func, select

from secondear.store.schema import listings

_LATEST = 2000
_REAL = listings.c.origin != "planted"


def versions(db: Connection) -> dict[str, int]:
    """Each agent version with its number of conversations, in the order in which they first appeared."""
    rows = select(listings.c.texts["agent"].as_string().label("agent"), listings.c.at).where(_REAL).subquery()
    query = select(rows.c.agent, func.count()).where(rows.c.agent.is_not(None)).group_by(rows.c.agent)
    return {row[0]: row[1] for row in db.execute(query.order_by(func.min(rows.c.at), rows.c.agent))}


def metric_names(db: Connection) -> list[str]:
    """The numeric fields and scores of the latest conversations."""
    columns = listings.c
    query = select(columns.texts, columns.numbers, columns.scores).where(_REAL)
    names = set[str]()
    for texts, numbers, scores in db.execute(query.order_by(columns.number.desc()).limit(_LATEST)):
        names |= numbers.keys() - texts.keys()
        names |= {name for name in scores if " " not in name}  # not a severity or a category
    return sorted(names)
