"""Looking at a database without changing it."""

from sqlalchemy import inspect, text

from secondear.store.database import Connection, is_sqlite


def revision_of(db: Connection) -> str | None:
    """Returns the number of its last migration, or None if it has no tables yet."""
    if not inspect(db).has_table("alembic_version"):
        return None
    revision: str | None = db.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def damage_in(db: Connection) -> str | None:
    """Returns the first fault in an SQLite file's pages, if there is one."""
    if not is_sqlite(db):
        return None
    finding = str(db.exec_driver_sql("PRAGMA quick_check(1)").scalar())
    return None if finding == "ok" else " ".join(finding.split())
