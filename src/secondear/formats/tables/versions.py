"""Versions that a workbook stores as numbers, where only a cell's format tells 1.10 from 1.1."""

import io
import re
import warnings
from collections.abc import Collection

from .names import normal_name

_FIXED_DECIMALS = re.compile(r"[#,0]*0\.(0{1,9})(?:_.)?(?:;.*)?")


def names_versions(heading: str) -> bool:
    name = normal_name(heading)
    return name == "agent" or name.rpartition("_")[2] in ("version", "release", "build")


def shown_numbers(data: bytes, sheet: str, places: Collection[int]) -> dict[tuple[int, int], str]:
    """Returns an xlsx sheet's numbers that have a fixed count of decimals, as Excel shows them.

    They are keyed by row and column from 0. Columns count from the first that is used, as `places` do.
    """
    import openpyxl  # fastexcel gives no formats, and this is too slow to read whole workbooks with

    with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it does not know
        cells = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)[sheet]
        cells.reset_dimensions()
        used = set()
        shown = {}
        for row in cells.iter_rows():
            for cell in row:
                if cell.value is None:
                    continue
                used.add(cell.column)
                if cell.data_type == "n" and (fixed := _FIXED_DECIMALS.fullmatch(cell.number_format)):
                    text = f"{cell.value:.{len(fixed[1])}f}"
                    if float(text) == cell.value:  # rounding would merge versions too
                        shown[cell.row - 1, cell.column] = text
    first = min(used, default=1)
    return {(row, column - first): text for (row, column), text in shown.items() if column - first in places}
