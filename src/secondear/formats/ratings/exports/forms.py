"""Google Forms' responses, and any other sheet with a row for each rater and a column for each call."""

from dataclasses import replace
from pathlib import PurePosixPath

from secondear.formats.ratings.columns import (
    SURE_ITEM_NAMES,
    SURE_RATER_NAMES,
    SheetHints,
    is_form,
    respondent_column,
)
from secondear.formats.tables import Table, normal_name

from .answers import Export
from .survey import Question, call_named, read_survey

_QUIZ_COLUMNS = ("[score]", "[feedback]")  # a quiz adds these after each question


def fits(table: Table, hints: SheetHints) -> bool:
    item = table.find(*hints.columns.get("item", ()), *SURE_ITEM_NAMES)
    if hints.wide:  # a judge's ordinary sheet may be read along with the form
        return hints.wide == "items" and not item
    # Among recordings, a time alone is no sign of a form unless it comes first.
    is_a_form = is_form(table) or (table.find("timestamp") and _rater_column(table, hints))
    if not (is_a_form or _named_rater_column(table, hints)):
        return False
    calls = {named[0] for column in table.frame.columns if (named := call_named(column))}
    return not item and len(calls) > 1


def read(table: Table, hints: SheetHints) -> Export:
    rater = _rater_column(table, hints)
    first = table.frame.columns[0]
    if not rater and not call_named(first) and not is_form(table):
        rater = first if table.readable_numbers(first, table.frame.height).has_nulls() else None
    names = table.frame[rater].to_list() if rater else [None] * table.frame.height
    stem = PurePosixPath(table.source.replace("\\", "/")).stem
    raters = {row: name or f"{stem} response {row + 1}" for row, name in enumerate(names)}
    questions = [
        Question(column=column, name=column)
        for column in table.frame.columns
        if column != rater and normal_name(column) != "timestamp"
        if not column.lower().endswith(_QUIZ_COLUMNS)
    ]
    export = read_survey("a sheet with a row for each rater", table, questions, raters, {}, hints)
    if unnamed := names.count(None):
        note = (
            f"{table.source}: {unnamed:,} of {len(names):,} rows name no rater, so each counts as a rater "
            "of its own. If a column names them, pass --column rater=NAME."
        )
        return replace(export, notes=[*export.notes, note])
    return export


def _named_rater_column(table: Table, hints: SheetHints) -> str | None:
    return table.find(*hints.columns.get("rater", ()), *SURE_RATER_NAMES, "respondent", "respondent_id")


def _rater_column(table: Table, hints: SheetHints) -> str | None:
    about_no_call = {name: name for name in table.frame.columns if not call_named(name)}
    return _named_rater_column(table, hints) or respondent_column(about_no_call)
