"""A survey's responses: a row for each rater, and a column for each question about a call."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from secondear.formats.ratings.bookkeeping import is_bookkeeping
from secondear.formats.ratings.columns import SheetHints
from secondear.formats.ratings.sheet import UNNAMED_DIMENSION
from secondear.formats.tables import Table
from secondear.formats.tables.cells import quoted
from secondear.records.errors import InputError

from .answers import Answer, Export, holds_scores, stated
from .items import AUDIO_SUFFIX

_NOUNS = "call|clip|conversation|conv|recording|audio|sample|chat|dialogue|dialog|stimulus|item"
_CODE = r"(?!q(?:id)?\d)(?=[a-z-]*\d[a-z-]*\d)[a-z0-9]+(?:[-_][a-z]*\d[a-z0-9]*)*"  # c01 or a UUID, not Q12
_CALL_NAMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"([\w./-]+{AUDIO_SUFFIX})(?![a-z0-9])",
        rf"(?<![a-z0-9])((?:{_NOUNS})(?:[-_ #]{{0,2}}\d|[-_][a-z]+\d)[a-z0-9]*(?:[-_][a-z]*\d[a-z0-9]*)*)",
        rf"\[({_CODE})\]$",
        rf"^({_CODE})(?:$|:| - | \[)",
        rf" - ({_CODE})$",
    )
]
_GRID_ROW = re.compile(r"(.*)(?:\[(.+)\]| - (.+))")
_PUNCTUATION = " -_:.,[]()\u2013"
_LONGEST_HEADING = 500


@dataclass(frozen=True, kw_only=True)
class Question:
    column: str
    name: str  # its heading, or its export tag
    wording: str = ""  # where the export has that apart from the name


def call_named(heading: str) -> tuple[str, str] | None:
    """Returns the call that a heading names, and the rest of the heading."""
    heading = heading[:_LONGEST_HEADING]
    for pattern in _CALL_NAMES:
        if match := pattern.search(heading):
            rest = f"{heading[: match.start(1)]} {heading[match.end(1) :]}"
            return match[1], " ".join(rest.split()).strip(_PUNCTUATION)
    return None


def read_survey(
    kind: str,
    table: Table,
    questions: Sequence[Question],
    raters: Mapping[int, str],
    left_out: Mapping[int, str],
    hints: SheetHints,
) -> Export:
    """`raters` has each row that is a response, and `left_out` the reason why one does not count."""
    cells = {question.column: table.frame[question.column].to_list() for question in questions}
    scored = [
        question
        for question in questions
        if stated(hints, "score", question.column)
        or holds_scores(cells[question.column][row] for row in raters)
    ]
    subjects = {question.column: subject for question in questions if (subject := _subject(question))}
    if hints.wide == "items":
        for question in scored:
            if stated(hints, "score", question.column) or not is_bookkeeping(question.name):
                subjects.setdefault(question.column, _stated_subject(question))
    if not subjects or (scored and not any(question.column in subjects for question in scored)):
        raise InputError(
            f"{table.source}: this is {kind}, but its headings name no calls. If each column is a call, "
            "pass --wide items. If a column says which call was rated, pass --column item=NAME. "
            f"The columns are: {', '.join(list(cells)[:30])}."
        )
    _check_distinct(table, {q.column: subjects[q.column] for q in scored if q.column in subjects})
    answers = [
        Answer(
            row=row,
            column=column,
            item=item,
            rater=rater,
            question=question or UNNAMED_DIMENSION,
            value=cells[column][row],
            left_out=left_out.get(row),
        )
        for row, rater in raters.items()
        for column, (item, question) in subjects.items()
    ]
    notes = []
    if unplaced := [question.column for question in scored if question.column not in subjects]:
        notes.append(
            f"{table.source}: left out {', '.join(unplaced[:30])}, since those headings name no call. "
            "--wide items reads each column as a call."
        )
    return Export(kind=kind, table=table, answers=answers, notes=notes)


def _subject(question: Question) -> tuple[str, str] | None:
    """Returns the call that a question is about, and what it asks."""
    in_wording = call_named(question.wording)
    if in_name := call_named(question.name):
        item, rest = in_name
        return item, rest or (in_wording[1] if in_wording else question.wording)
    return in_wording


def _stated_subject(question: Question) -> tuple[str, str]:
    """The user has said that each column is a call, so a grid's row or else the heading is its id."""
    if grid := _GRID_ROW.fullmatch((question.wording or question.name)[:_LONGEST_HEADING]):
        return grid[2] or grid[3], grid[1].strip()
    return question.name, question.wording


def _check_distinct(table: Table, subjects: Mapping[str, tuple[str, str]]) -> None:
    columns: dict[tuple[str, str], str] = {}
    for column, subject in subjects.items():
        if (earlier := columns.setdefault(subject, column)) != column:
            raise InputError(
                f"{table.source}: {quoted(earlier)} and {quoted(column)} ask the same of {subject[0]}. "
                f'Head each with its call and its dimension, as in "{subject[0]} [clarity]".'
            )
