"""The exports of labelling and survey tools, whose layouts say which cells are a rater's answers."""

from secondear.formats.ratings.columns import SheetHints
from secondear.formats.tables import Table

from . import forms, label_studio, mturk, qualtrics
from .answers import Export

# The first that fits a table reads it.
_READERS = (
    (label_studio.has_tasks, label_studio.read_tasks),
    (label_studio.has_annotations, label_studio.read_annotations),
    (mturk.fits, mturk.read),
    (qualtrics.fits, qualtrics.read),
)


def is_export(table: Table) -> bool:
    return any(fits(table) for fits, _ in _READERS) or forms.fits(table, SheetHints())


def read_export(table: Table, hints: SheetHints) -> Export | None:
    """Returns the table's answers, or None if it is an ordinary sheet."""
    for fits, read in _READERS:
        if fits(table):
            return read(table, hints)
    return forms.read(table, hints) if forms.fits(table, hints) else None
