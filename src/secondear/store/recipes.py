"""How each model judge was made."""

from datetime import UTC, datetime

from sqlalchemy import Connection, select, update

from secondear.records.json_form import JsonForm
from secondear.records.recipe import Recipe
from secondear.store.database import upsert
from secondear.store.schema import recipes

_RECORD = JsonForm(Recipe)


def save(db: Connection, fingerprint: str, recipe: Recipe) -> None:
    row = {"content": _RECORD.to_column(recipe), "used_at": datetime.now(UTC)}
    insert = upsert(db, recipes).values(fingerprint=fingerprint, **row)
    db.execute(insert.on_conflict_do_update(index_elements=["fingerprint"], set_=row))


def correct(db: Connection, fingerprint: str, recipe: Recipe) -> None:
    """Replaces a recipe without making it the last used."""
    content = _RECORD.to_column(recipe)
    db.execute(update(recipes).where(recipes.c.fingerprint == fingerprint).values(content=content))


def by_fingerprint(db: Connection) -> dict[str, Recipe]:
    """Returns the recipes by fingerprint, in the order of their last use."""
    rows = db.execute(select(recipes).order_by(recipes.c.used_at))
    return {row.fingerprint: _RECORD.from_column(row.content) for row in rows}
