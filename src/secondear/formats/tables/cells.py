"""Tidies cells and finds the missing ones, whatever the file's format."""

import polars as pl

# White space, with the no-break and zero-width kinds that pasting leaves behind.
PADDING = " \t\r\n\v\f\x1a\u00a0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"

_SPREADSHEET_ERRORS = ["#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
_MISSING = [
    "n/a",
    "n.a.",
    "<na>",
    "null",
    "(null)",
    "\\n",
    "-",
    "--",
    "\u2013",
    "\u2014",
    *_SPREADSHEET_ERRORS,
]
# These can be a region, a name or an answer, so they are missing only among numbers and dates.
_MISSING_AMONG_NUMBERS = ["na", "nan", "nat", "none", "nil", "missing", ".", "?", "skip", "skipped"]
_MISSING_AMONG_NUMBERS += ["not applicable", "not_applicable", "cannot tell", "cannot_tell", "can't tell"]


def tidy(cells: pl.Series) -> pl.Series:
    """Returns the cells trimmed, in NFC, with plain spaces for no-break ones, and null where blank."""
    is_untidy = (pl.first().str.strip_chars(PADDING) != pl.first()) | (pl.first() == "")
    if cells.to_frame().select(is_untidy.any()).item():  # or else a copy is spared
        cells = cells.str.strip_chars(PADDING).replace("", None)
    is_ascii = cells.str.len_bytes().sum() == cells.str.len_chars().sum()
    return cells if is_ascii else cells.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)


def unguarded(cells: pl.Series) -> pl.Series:
    """Undo what keeps a spreadsheet from taking text for a formula ('=a) or a number (="007")."""
    if not (cells.str.starts_with("'") | cells.str.starts_with("=")).any():
        return cells
    return cells.str.replace(r'^="([^"]+)"$', "$1").str.replace(r"^'('*[=+\-@])", "$1")


def without_missing(cells: pl.Series, *, numeric: bool = False) -> pl.Series:
    markers = _MISSING + _MISSING_AMONG_NUMBERS if numeric else _MISSING
    # "Nan" is a name.
    cell = pl.first()
    is_missing = cell.str.to_lowercase().is_in(markers) | cell.is_in(["NaN", "nan", "NAN"])
    missing = cells.to_frame().select(is_missing.fill_null(False)).to_series()
    return cells.set(missing, None) if missing.any() else cells


def float_text(numbers: pl.Expr) -> pl.Expr:
    """The shortest text that gives the number back: 4.0 is "4"."""
    return numbers.cast(pl.String).str.strip_suffix(".0")


def quoted(value: str) -> str:
    """Quotes and shortens a value for a message."""
    line = " ".join(value[:200].split())
    return f'"{line}"' if len(line) <= 60 else f'"{line[:57]}..."'
