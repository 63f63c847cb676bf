"""Reads a sheet of an xlsx, xls or ods workbook as a grid of cells."""

import io
import re
import zipfile
from collections.abc import Collection
from itertools import chain
from typing import IO

import fastexcel
import polars as pl

from secondear.records.errors import InputError

from .cells import float_text, tidy
from .layout import HEADER_SEARCH_ROWS, Grid
from .limits import check_shape, check_size
from .names import count_expected
from .versions import names_versions, shown_numbers

_PLACE = re.compile(rb"""(?:\sr=["']|<dimension ref="\w+:)([A-Za-z]{0,7})(\d{1,12})["']""")
_BLOCK_BYTES = 1 << 20


def read_sheet(data: bytes, source: str, expected: Collection[str], sheet: str | None) -> Grid:
    if data.startswith(b"PK"):
        _check_unpacked_size(data, source)
    book = fastexcel.read_excel(data)
    name = _named_sheet(book, source, sheet) if sheet else _likely_sheet(book, source, expected)
    if len(book.sheet_names) > 1:
        source = f'{source}, sheet "{name}"'

    def load(dtype: fastexcel.DType) -> pl.DataFrame:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()

    texts = load("string")
    if texts.is_empty():
        raise InputError(f"{source}: the sheet is empty. A table needs a header row.")
    check_shape(texts.height, texts.width, source)
    columns = [_shorten_dates(cells) for cells in texts]
    stored_as_numbers = set()
    versions = {}
    if any(cells.cast(pl.Float64, strict=False).count() for cells in texts):
        # As text, numbers are rounded to nine decimals. Only stored numbers can be loaded as booleans.
        for at, (floats, truths) in enumerate(zip(load("float"), load("boolean"), strict=True)):
            cells = columns[at]
            numeric = cells.cast(pl.Float64, strict=False).is_not_null()
            stored = numeric & truths.is_not_null()
            exact = pl.when(stored & (floats != floats.floor())).then(float_text(pl.lit(floats)))
            columns[at] = pl.select(exact.otherwise(cells).alias(cells.name)).to_series()
            if stored.any() and not cells.filter(numeric & ~stored).str.contains(".", literal=True).any():
                stored_as_numbers.add(cells.name)
            headings = cells.head(HEADER_SEARCH_ROWS).filter(~numeric.head(HEADER_SEARCH_ROWS)).drop_nulls()
            if (stored & (floats != floats.floor())).any() and any(map(names_versions, headings)):
                versions[at] = stored
    notes = _show_versions(columns, versions, data, name, source) if versions else []
    return Grid(
        source=source,
        cells=pl.DataFrame(columns),
        lines=pl.int_range(1, texts.height + 1, eager=True),
        stored_as_numbers=frozenset(stored_as_numbers),
        notes=tuple(notes),
    )


def _show_versions(
    columns: list[pl.Series], versions: dict[int, pl.Series], data: bytes, sheet: str, source: str
) -> list[str]:
    """Writes versions into `columns` as the sheet shows them, and returns notes on those that are in doubt.

    `versions` says, for each column of versions, which of its cells are stored as numbers.
    """
    is_xlsx = data.startswith(b"PK") and b"xl/workbook.xml" in data
    shown = shown_numbers(data, sheet, versions) if is_xlsx else {}
    notes = []
    for at, stored in versions.items():
        cells = columns[at].to_list()
        doubtful = []
        for row in stored.arg_true():
            if (row, at) in shown:
                cells[row] = shown[row, at]
            elif re.fullmatch(r"\d+\.\d", cells[row]):
                doubtful.append(row)
        columns[at] = pl.Series(columns[at].name, cells, dtype=pl.String)
        if doubtful:
            row = min(doubtful, key=lambda row: cells[row][-1])  # x.10 is likelier than x.20
            notes.append(
                f"{source}, row {row + 1}: the version {cells[row]} is stored as a number, so it cannot be "
                f"told from {cells[row]}0. If you have both, format the column as text and type them again."
            )
    return notes


def _check_unpacked_size(data: bytes, source: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), source)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                # A sheet is loaded as a full rectangle, so one far-off cell can exhaust the memory.
                with archive.open(name) as member:
                    check_shape(*_extent(member), source)


def _extent(sheet: IO[bytes]) -> tuple[int, int]:
    """Counts rows and columns from the cells' addresses too, as the stated size may be missing or wrong."""
    rows = 0
    columns = 0
    text = b""
    while block := sheet.read(_BLOCK_BYTES):
        text = text[-64:] + block
        if places := _PLACE.findall(text):
            letters, digits = map(set, zip(*places, strict=True))
            rows = max(rows, *map(int, digits))
            columns = max(columns, *map(_column_number, letters))
    return rows, columns


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(letters.upper()[::-1]))


def _named_sheet(book: fastexcel.ExcelReader, source: str, sheet: str) -> str:
    for name in book.sheet_names:
        if name.strip().casefold() == sheet.strip().casefold():
            return name
    raise InputError(f'{source}: has no sheet "{sheet}". Give --sheet one of {_listed(book.sheet_names)}.')


def _likely_sheet(book: fastexcel.ExcelReader, source: str, expected: Collection[str]) -> str:
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]

    def promise(name: str) -> tuple[bool, int, int]:
        sheet = book.load_sheet(name, header_row=None, n_rows=HEADER_SEARCH_ROWS, dtypes="string")
        rows = pl.DataFrame([tidy(cells) for cells in sheet.to_polars()]).rows()
        if sheet.visible != "visible" or not any(chain(*rows)):
            return False, 0, 0
        width = max(sum(map(bool, row)) for row in rows)
        return True, max(count_expected(row, expected) for row in rows), min(width, 2)

    scores = {name: promise(name) for name in book.sheet_names}
    top = max(scores.values())
    best = [name for name, score in scores.items() if score == top]
    if len(best) > 1 and scores[best[0]][0]:
        raise InputError(f"{source}: the table could be on any of the sheets {_listed(best)}. Pass --sheet.")
    return best[0]


def _shorten_dates(cells: pl.Series) -> pl.Series:
    """Drops the date that a workbook adds to a time of day, and the midnight that it adds to dates."""
    cells = cells.str.replace(r"^1899-12-3[01] (\d\d:)", "$1")
    moments = cells.filter(cells.str.contains(r"^\d{4}-\d\d-\d\d \d\d:"))
    if moments.str.ends_with(" 00:00:00").all():
        return cells.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    return cells


def _listed(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
