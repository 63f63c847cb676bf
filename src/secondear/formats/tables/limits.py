"""How large a table may be."""

from secondear.records.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 16_384
MAX_CELLS = 100_000_000


def check_size(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{source}: holds more than the limit of {MAX_BYTES:,} bytes. Split the table.")


def check_shape(rows: int, columns: int, source: str) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{source}: {rows:,} rows by {columns:,} columns is over the limit of {MAX_COLUMNS:,} columns "
            f"or {MAX_CELLS:,} cells. Delete what is not needed, or split the table."
        )
