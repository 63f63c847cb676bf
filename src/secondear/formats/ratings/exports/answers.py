"""The one form that every tool's export is turned into, and the sheet of ratings that it gives."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from secondear.formats.ratings.bookkeeping import is_bookkeeping
from secondear.formats.ratings.columns import SYNONYMS, Columns, SheetHints, dimension_name
from secondear.formats.ratings.sheet import Sheet
from secondear.formats.tables import Table, normal_name
from secondear.formats.tables.cells import quoted, tidy, without_missing
from secondear.formats.tables.numbers import any_reading
from secondear.records.errors import InputError

# A point of a scale with its label: "4 - Good", "4: Good", "4 (Good)", "Good (4)" or "Good - 4".
_POINT_FIRST = r"^([+-]?\d+)(?:\s*[-:=.)(\u2013\u2014]\s*|\s+)\pL.*$"
_POINT_LAST = r"^\pL\D*(?:\(([+-]?\d+)\)|(?: [-\u2013=]|:) ([+-]?\d+))$"
_LARGEST_SCORE = 100
_LONGEST_ATTRIBUTE = 200  # anything longer is the text that was rated
_ROLES = ("item", "rater", "dimension", "score", "reason")
_REMARK = re.compile(rf"(?:^|_)(?:{'|'.join(SYNONYMS['reason'])}|why|feedback|remarks?)(?:_|$)")


@dataclass(frozen=True, kw_only=True)
class Answer:
    row: int
    column: str  # where it stands in the export
    item: str | None
    rater: str | None
    question: str
    value: str | None
    is_rating: bool = False  # the tool says so, whatever the question is called
    attributes: Mapping[str, str | None] = field(default_factory=dict)  # of the item
    left_out: str | None = None  # why it does not count


@dataclass(frozen=True, kw_only=True)
class Export:
    kind: str  # for messages, such as "a Qualtrics export"
    table: Table
    answers: Sequence[Answer]
    field_names: Sequence[str] = ()  # what --column can name, beside the table's columns
    left_out: Mapping[str, int] = field(default_factory=dict)  # what holds no answer at all
    notes: Sequence[str] = ()


def stated(hints: SheetHints, role: str, *names: str) -> bool:
    """Whether --column gives the role to any of these names."""
    return not set(map(normal_name, hints.columns.get(role, ()))).isdisjoint(map(normal_name, names))


def holds_scores(values: Iterable[str | None]) -> bool:
    numbers = any_reading(_points(values).drop_nulls())
    return bool(2 * (numbers.abs() <= _LARGEST_SCORE).sum() > len(numbers))


def sheet_of(export: Export, hints: SheetHints) -> Sheet:
    """Returns the answers that are scores, as a sheet with a row for each rating."""
    scores, others = _scores_and_others(export, hints)
    left_out = Counter(export.left_out) + Counter(answer.left_out for answer in scores if answer.left_out)
    questions = dict.fromkeys(dimension_name(answer.question) for answer in scores)
    note = f"{export.table.source}: read as {export.kind}, with ratings of {_listed(questions)}."
    if others:
        note += f" Not read as scores: {_listed(answer.column for answer in others)}."
        note += " --column score=NAME changes that."
    scores = [answer for answer in scores if not answer.left_out]
    points = _points(answer.value for answer in scores)
    _check(export.table, scores, points)
    remarks = {
        (answer.row, answer.rater, answer.item): answer.value
        for answer in others
        if answer.value
        if stated(hints, "reason", answer.column) or _REMARK.search(normal_name(answer.question))
    }
    attributes = _attributes(scores)
    cells: dict[str, list[str | None]] = {
        "item": [answer.item for answer in scores],
        "rater": [answer.rater for answer in scores],
        "dimension": [dimension_name(answer.question) for answer in scores],
        "score": points.to_list(),
        "reason": [remarks.get((answer.row, answer.rater, answer.item)) for answer in scores],
    }
    table = replace(
        export.table,
        frame=pl.DataFrame([_texts(column).alias(name) for name, column in (cells | attributes).items()]),
        lines=export.table.lines.gather(pl.Series([answer.row for answer in scores], dtype=pl.Int64)),
        notes=(*export.table.notes, note, *export.notes),
        stored_as_numbers=frozenset(),
    )
    columns = Columns(
        item="item",
        rater="rater",
        dimension="dimension",
        kind=None,
        reason="reason",
        score="score",
        wide=[],
        probabilities={},
        attributes=list(attributes),
    )
    return Sheet(table=table, columns=columns, hints=hints, is_export=True, already_left_out=left_out)


def _scores_and_others(export: Export, hints: SheetHints) -> tuple[list[Answer], list[Answer]]:
    by_question = defaultdict(list)
    for answer in export.answers:
        by_question[answer.question].append(answer)
    chosen = {
        (question, column)
        for question, column in {(answer.question, answer.column) for answer in export.answers}
        if stated(hints, "score", question, column)
    }
    rated = {question for question, answers in by_question.items() if _is_rated(question, answers)}
    scores = []
    others = []
    for answer in export.answers:
        if (answer.question, answer.column) in chosen or (not chosen and answer.question in rated):
            scores.append(answer)
        else:
            others.append(answer)
    if not scores:
        example = next((answer for answer in others if answer.value), None)
        if not example:
            raise InputError(f"{export.table.source}: this is {export.kind}, but it holds no answers yet.")
        raise InputError(
            f"{export.table.source}: this is {export.kind}, but none of its answers is clearly a score: "
            f"{quoted(example.column)} holds {quoted(example.value or '')}. Export choices as numbers, or "
            f"pass --column score=NAME with one of {_listed(answer.column for answer in others)}."
        )
    return scores, others


def _is_rated(question: str, answers: Sequence[Answer]) -> bool:
    if any(answer.is_rating for answer in answers):
        return True
    # A question in full words may end in any word, as in "How natural was the agent?"
    is_a_label = not question.endswith("?") and len(question.split()) <= 3
    if is_a_label and is_bookkeeping(question):
        return False
    return holds_scores(answer.value for answer in answers)


def _texts(values: Iterable[str | None]) -> pl.Series:
    # JSON can hold half of a character, which polars refuses.
    whole = [value.encode(errors="replace").decode().replace("\0", "") if value else None for value in values]
    return tidy(pl.Series("cell", whole, dtype=pl.String))


def _points(values: Iterable[str | None]) -> pl.Series:
    cells = without_missing(_texts(values), numeric=True)
    return cells.str.replace(_POINT_FIRST, "$1").str.replace(_POINT_LAST, "${1}${2}")


def _check(table: Table, scores: Sequence[Answer], points: pl.Series) -> None:
    """Raises here, while the export's own name for each column is still known."""
    for answer, point, number in zip(scores, points, any_reading(points), strict=True):
        if point is None:
            continue
        if number is None:
            raise InputError(
                f"{table.place(answer.row, answer.column)}: {quoted(point)} is not a number. Export choices "
                "as numbers, or name the questions that are scores with --column score=NAME."
            )
        for role, value in (("item", answer.item), ("rater", answer.rater)):
            if not value:
                raise InputError(
                    f"{table.place(answer.row)}: this answer has no {role}. Fill it in, or pass "
                    f"--column {role}=NAME."
                )


def _attributes(scores: Sequence[Answer]) -> dict[str, list[str | None]]:
    attributes = {}
    for name in dict.fromkeys(name for answer in scores for name in answer.attributes):
        values = [answer.attributes.get(name) for answer in scores]
        is_short = all(len(value or "") <= _LONGEST_ATTRIBUTE for value in values)
        # An address may be signed, and a signature is a secret.
        is_plain = not any("://" in value or value.startswith(("[", "{")) for value in values if value)
        key = normal_name(name)
        if is_short and is_plain and key[:1].isalnum() and key not in (*_ROLES, "id", "row", "kind"):
            attributes[key] = values
    return attributes


def _listed(names: Iterable[str]) -> str:
    return ", ".join(list(dict.fromkeys(names))[:30])
