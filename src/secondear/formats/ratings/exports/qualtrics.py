"""Qualtrics' responses. Under the header are the questions' wording and, in a CSV, their import ids."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from secondear.formats.ratings.columns import SURE_ITEM_NAMES, SURE_RATER_NAMES, SheetHints, respondent_column
from secondear.formats.tables import Table, normal_name

from .answers import Answer, Export, stated
from .survey import Question, call_named, read_survey

_KIND = "a Qualtrics export"
_OWN_COLUMNS = re.compile(
    r"(start|end|recorded)_date|status|ip_address|progress|duration_in_seconds|finished|response_(id|set)"
    r"|recipient_.*|external_(data_)?reference|location_.*|distribution_channel|user_language|q_[a-z].*|sc\d+"
    r"|.*_(first_click|last_click|page_submit|click_count|do|do_.*|browser|operating_system|resolution)"
)
_IMPORT_ID = re.compile(r"""["']ImportId["']\s*:\s*["']([^"']*)""")
_PART = re.compile(r"QID\d+(_\d+)$")  # a slider, or one row of a matrix
# The codes of `Status`, and their labels, for previews, tests and spam.
_NOT_REAL = re.compile(r"1|2|8|9|12|17|.*(preview|test|spam).*", re.IGNORECASE)
_NOT_A_RESPONSE = "a preview, a test or spam"


def fits(table: Table) -> bool:
    has_own_columns = table.find("response_id") and table.find("start_date", "recorded_date")
    return bool(has_own_columns) or any(_import_ids(row) for row in table.frame.head(2).rows(named=True))


def read(table: Table, hints: SheetHints) -> Export:
    wording, import_ids, first_response = _headings(table)
    rows = range(first_response, table.frame.height)
    columns = [column for column in table.frame.columns if not _OWN_COLUMNS.fullmatch(normal_name(column))]
    about_no_call = {name: wording.get(name, name) for name in columns}
    about_no_call = {name: text for name, text in about_no_call.items() if not call_named(f"{name} {text}")}
    rater = table.find(*hints.columns.get("rater", ()), *SURE_RATER_NAMES, "prolific_pid")
    rater = rater or respondent_column(about_no_call)
    raters = _raters(table, rater, rows)
    status = table.find("status")
    statuses = table.frame[status].to_list() if status else [None] * table.frame.height
    left_out = {row: _NOT_A_RESPONSE for row in rows if _NOT_REAL.fullmatch(statuses[row] or "")}
    item = table.find(*hints.columns.get("item", ()), *SURE_ITEM_NAMES)
    questions = [
        Question(column=column, name=_tag(column, import_ids), wording=wording.get(column, ""))
        for column in table.frame.columns
        if column not in (rater, item)
        # The rest is embedded data, which the survey's flow sets.
        if stated(hints, "score", column) or (column in columns and "QID" in import_ids.get(column, "QID"))
    ]
    if item and hints.wide != "items":
        export = _with_a_call_a_row(table, item, questions, raters, left_out)
    else:
        export = read_survey(_KIND, table, questions, raters, left_out, hints)
    if rater:
        return export
    note = f"{table.source}: no question names the rater. If one does, pass --column rater=NAME."
    return replace(export, notes=[*export.notes, note])


def _headings(table: Table) -> tuple[dict[str, str], dict[str, str], int]:
    """Returns each column's wording and import id, and the first row that is a response."""
    top = table.frame.head(2).rows(named=True)
    import_ids = next(filter(None, map(_import_ids, top)), {})
    wording = {}
    if top and not _import_ids(top[0]):
        date = table.find("start_date", "recorded_date")
        if import_ids or (date and not re.search(r"\d", top[0][date] or "0")):
            wording = {column: text for column, text in top[0].items() if text}
    heading_rows = [row for row in (wording, import_ids) if row]
    return wording, import_ids, len(heading_rows)


def _import_ids(row: Mapping[str, str | None]) -> dict[str, str]:
    return {column: match[1] for column, cell in row.items() if (match := _IMPORT_ID.search(cell or ""))}


def _tag(column: str, import_ids: Mapping[str, str]) -> str:
    """Drops the number that Qualtrics adds to the tag of a slider or a matrix, as in "call-01_1"."""
    part = _PART.search(import_ids.get(column, ""))
    return column.removesuffix(part[1]) if part else column


def _raters(table: Table, rater: str | None, rows: range) -> dict[int, str]:
    columns = [rater, *map(table.find, ("recipient_email", "external_reference", "response_id"))]
    names = [table.frame[column].to_list() for column in columns if column]
    # An anonymised export has a row of asterisks in place of an address.
    return {
        row: next((cells[row] for cells in names if (cells[row] or "").strip("*")), f"response {row + 1}")
        for row in rows
    }


def _with_a_call_a_row(
    table: Table,
    item: str,
    questions: Sequence[Question],
    raters: Mapping[int, str],
    left_out: Mapping[int, str],
) -> Export:
    answers = [
        Answer(
            row=row,
            column=question.column,
            item=table.frame[row, item],
            rater=rater,
            question=question.column,
            value=table.frame[row, question.column],
            left_out=left_out.get(row),
        )
        for row, rater in raters.items()
        for question in questions
    ]
    return Export(kind=_KIND, table=table, answers=answers)
