"""Label Studio's exports: JSON has a record for each task; CSV, TSV and JSON-MIN one for each annotation."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from secondear.formats.label_studio import ITEM, annotator_of
from secondear.formats.malformed import MALFORMED
from secondear.formats.ratings.bookkeeping import is_bookkeeping
from secondear.formats.ratings.columns import SYNONYMS, SheetHints
from secondear.formats.tables import Table, normal_name
from secondear.formats.tables.structured import value_text
from secondear.records.errors import InputError

from .answers import Answer, Export, holds_scores, stated
from .items import Fields, item_field

_KIND = "a Label Studio export"
_OWN_COLUMNS = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement", "history"}
_SKIPPED = "a task that the rater skipped"
_UNRATED = "a task that nobody has rated"


def has_tasks(table: Table) -> bool:
    column = table.find("annotations", "completions")
    return bool(column and table.find("data") and table.frame[column].str.starts_with("[").any())


def has_annotations(table: Table) -> bool:
    return all(map(table.find, ("annotation_id", "annotator", "lead_time")))


def read_tasks(table: Table, hints: SheetHints) -> Export:
    """Predictions and drafts are no person's answers, and are not read."""
    data = [_task_data(table, row, cell) for row, cell in enumerate(table.frame[table.find("data") or ""])]
    names = list(dict.fromkeys(name for fields in data for name in fields))
    _refuse_a_round(table, names)
    item = item_field({name: [fields.get(name) for fields in data] for name in names}, hints, table.source)
    answers: list[Answer] = []
    left_out = Counter[str]()
    for row, cell in enumerate(table.frame[table.find("annotations", "completions") or ""]):
        attributes = {name: value for name, value in data[row].items() if name != item}
        try:
            annotations = json.loads(cell or "[]")
            if not annotations:
                left_out[_UNRATED] += 1
            for annotation in annotations:
                if annotation.get("was_cancelled") or not annotation["result"]:
                    left_out[_SKIPPED] += 1
                    continue
                answers.extend(
                    Answer(
                        row=row,
                        column=name,
                        item=data[row].get(item),
                        rater=annotator_of(annotation).removesuffix(".0"),
                        question=name,
                        value=value,
                        is_rating=is_rating,
                        attributes=attributes,
                    )
                    for name, value, is_rating in _results(annotation["result"])
                )
        except MALFORMED as error:
            raise _malformed(table, row, error) from None
    questions = {answer.question for answer in answers}
    return Export(
        kind=_KIND, table=table, answers=answers, field_names=[*names, *questions], left_out=left_out
    )


def read_annotations(table: Table, hints: SheetHints) -> Export:
    """The task's data and the answers stand side by side here, and only their cells tell them apart."""
    _refuse_a_round(table, table.frame.columns)
    fields = {
        cells.name: cells.to_list() for cells in table.frame if normal_name(cells.name) not in _OWN_COLUMNS
    }
    item = item_field(fields, hints, table.source)
    items = fields.pop(item)
    fields.pop(table.find("id") or "", None)
    raters = table.frame[table.find(*hints.columns.get("rater", ()), "annotator") or ""]
    raters = raters.str.replace(r"^(\d+)\.0$", "$1")  # pandas writes a user's number so, beside a blank
    controls = {name for name, cells in fields.items() if any(map(_control_value, cells))}
    rated = {name for name in controls if any("rating" in (cell or "") for cell in fields[name])}
    fields = {name: list(map(_unwrapped, cells)) for name, cells in fields.items()}
    questions = _questions(table, fields, items, controls, hints)
    data = [name for name in fields if name not in questions]
    answers: list[Answer] = []
    for row, rater in enumerate(raters):
        attributes = {name: fields[name][row] for name in data}
        answers.extend(
            Answer(
                row=row,
                column=name,
                item=items[row],
                rater=rater,
                question=name,
                value=fields[name][row],
                is_rating=name in rated,
                attributes=attributes,
            )
            for name in questions
        )
    notes = []
    if numeric := [name for name in data if holds_scores(fields[name])]:
        notes.append(
            f"{table.source}: took {', '.join(numeric)} for the tasks' data, not for answers. "
            "--column score=NAME changes that."
        )
    return Export(kind=_KIND, table=table, answers=answers, notes=notes)


def _questions(
    table: Table, fields: Fields, items: Sequence[str | None], controls: set[str], hints: SheetHints
) -> list[str]:
    """Returns the columns that raters filled in. A task's data are the same for all its raters."""
    questions = [
        name
        for name, cells in fields.items()
        if name in controls
        or stated(hints, "score", name)
        or normal_name(name) in ("score", "rating", *SYNONYMS["reason"])
        or len(set(zip(items, cells, strict=True))) > len(set(items))
    ]
    if any(holds_scores(fields[name]) for name in questions):
        return questions
    doubtful = [name for name, cells in fields.items() if holds_scores(cells) and not is_bookkeeping(name)]
    if len(doubtful) > 1:
        raise InputError(
            f"{table.source}: each of {', '.join(doubtful)} could be an answer or the task's data. Pass "
            '--column score=NAME for each answer, or export from Label Studio as "JSON".'
        )
    return [*questions, *doubtful] if doubtful else list(fields)


def _task_data(table: Table, row: int, cell: str | None) -> dict[str, str | None]:
    try:
        return {name: value_text(value) for name, value in json.loads(cell or "{}").items()}
    except MALFORMED as error:
        raise _malformed(table, row, error) from None


def _results(results: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, str | None, bool]]:
    """Yields each control's name, its answer, and whether it is a rating by its type."""
    for result in results:
        if result.get("type") != "relation":  # that links two regions, and has no answer
            value = result["value"]
            answer = _answer(value)
            yield str(result["from_name"]), answer, "rating" in value and "start" not in value


def _answer(value: Mapping[str, Any]) -> str | None:
    if "start" in value:  # it is said of a stretch of the call, so it is no rating of the whole
        return json.dumps(value)
    for key in ("rating", "number", "choices", "text"):
        if key in value:
            answer = value[key]
            return value_text(answer[0] if isinstance(answer, list) and len(answer) == 1 else answer)
    return json.dumps(value)


def _control_value(cell: str | None) -> dict[str, Any] | None:
    """Reads a cell such as [{"rating": 4}]. Only a single choice or text is exported bare."""
    if not (cell and cell.startswith("[")):
        return None
    try:
        (value,) = json.loads(cell)
    except MALFORMED:
        return None
    is_whole = isinstance(value, dict) and value.keys() in ({"rating"}, {"number"})
    return value if is_whole else None


def _unwrapped(cell: str | None) -> str | None:
    value = _control_value(cell)
    return _answer(value) if value else cell


def _refuse_a_round(table: Table, names: Sequence[str]) -> None:
    if ITEM in names:
        raise InputError(
            f'{table.source}: these are the tasks of a rating round. Export them as "JSON", and read '
            'them with "secondear round import".'
        )


def _malformed(table: Table, row: int, error: Exception) -> InputError:
    return InputError(
        f"{table.place(row)}: this task is not in Label Studio's form ({type(error).__name__}: "
        f"{str(error)[:80]!a}). Export it again."
    )
