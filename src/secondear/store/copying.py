"""Copying every row from one database to another."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, Table, func, insert, select, text

from secondear.store import conversations
from secondear.store.database import is_sqlite
from secondear.store.schema import metadata

_ROWS_AT_ONCE = 500


def row_counts(db: Connection) -> dict[str, int]:
    return {
        table.name: db.scalar(select(func.count()).select_from(table)) or 0
        for table in metadata.sorted_tables
    }


def copy(source: Connection, target: Connection, on_copied: Callable[[int], None]) -> None:
    """The target is empty. Rows keep their numbers, which people and other rows know them by."""
    for table in metadata.sorted_tables:
        query = select(table).execution_options(yield_per=_ROWS_AT_ONCE)
        for rows in source.execute(query).mappings().partitions():
            target.execute(insert(table), [_whole(table, dict(row)) for row in rows])
            on_copied(len(rows))
        if not is_sqlite(target) and (serial := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.max(serial))))
    conversations.save_words(target)
    if not is_sqlite(target):
        target.execute(text(f"ANALYZE words, {', '.join(metadata.tables)}"))


def _whole(table: Table, row: dict[str, Any]) -> dict[str, Any]:
    """The columns that find a conversation may have been shortened, but its record never is."""
    return conversations.with_own_names(row) if table.name == "conversations" else row
