"""Mechanical Turk's batch results: a row for each assignment, with `Input.` and `Answer.` columns."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from secondear.formats.ratings.columns import SYNONYMS, SheetHints
from secondear.formats.tables import Table, normal_name
from secondear.formats.tables.structured import value_text
from secondear.records.errors import InputError

from .answers import Answer, Export, stated
from .items import Fields, holds_recordings, item_field

_REJECTED = "an assignment that was rejected"
_NUMBERED = re.compile(r"(.*?)[_.-]?(\d{1,4})")
_LABEL = re.compile(r"\.label$", re.IGNORECASE)  # a crowd-classifier adds this to its name
_FORM = "taskAnswers"  # Crowd HTML elements can put the whole form into this one answer, as JSON


def fits(table: Table) -> bool:
    return bool(table.find("worker_id", "workerid") and _prefixed(table, "answer."))


def read(table: Table, hints: SheetHints) -> Export:
    inputs = _prefixed(table, "input.")
    answers = _with_radios_joined(_answer_fields(table))
    items = _item_fields(table, inputs, hints)
    places = {name: _question_and_slot(name, items) for name in answers if name not in inputs}
    data = {name: place for name in inputs if (place := _question_and_slot(name, items))}
    workers = table.frame[table.find(*hints.columns.get("rater", ()), "worker_id", "workerid") or ""]
    read_answers = []
    for row, is_rejected in enumerate(_rejections(table)):
        for name, place in places.items():
            if not place:
                continue
            question, slot = place
            read_answers.append(
                Answer(
                    row=row,
                    column=f"Answer.{name}",
                    item=inputs[items[slot]][row],
                    rater=workers[row],
                    question=_LABEL.sub("", question),
                    value=answers[name][row],
                    attributes={
                        attribute: inputs[field][row]
                        for field, (attribute, its_slot) in data.items()
                        if its_slot == slot and field != items[slot]
                    },
                    left_out=_REJECTED if is_rejected else None,
                )
            )
    notes = []
    if unplaced := [f"Answer.{name}" for name in answers if not places.get(name)]:
        if not read_answers:
            raise InputError(
                f"{table.source}: it is not clear which call each answer is about. Number the answers as "
                "the inputs are numbered, or pass --column item=NAME."
            )
        notes.append(f"{table.source}: left out {', '.join(unplaced[:30])}, which rate no one call.")
    names = [*inputs, *answers, *{answer.question for answer in read_answers}]
    return Export(kind="MTurk's results", table=table, answers=read_answers, field_names=names, notes=notes)


def _prefixed(table: Table, prefix: str) -> dict[str, list[str | None]]:
    return {
        cells.name[len(prefix) :]: cells.to_list()
        for cells in table.frame
        if cells.name.lower().startswith(prefix)
    }


def _rejections(table: Table) -> list[bool]:
    """A requester rejects on the site, or by filling in the `Reject` column and uploading the file."""
    blank = [None] * table.frame.height
    statuses, reasons = (
        table.texts(column).to_list() if (column := table.find(*names)) else blank
        for names in (("assignment_status", "assignmentstatus"), ("reject",))
    )
    return [
        (status or "").lower() == "rejected" or bool(reason)
        for status, reason in zip(statuses, reasons, strict=True)
    ]


def _answer_fields(table: Table) -> Fields:
    fields = _prefixed(table, "answer.")
    for row, cell in enumerate(fields.pop(_FORM, ())):
        try:
            for form in json.loads(cell or "[]"):
                for name, value in _flat(form).items():
                    if name not in fields:
                        fields[name] = [None] * table.frame.height
                    fields[name][row] = value
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise InputError(
                f"{table.place(row, f'Answer.{_FORM}')}: this is not the JSON that MTurk writes. "
                "Download the results again."
            ) from None
    return fields


def _flat(form: Mapping[str, Any], prefix: str = "") -> dict[str, str | None]:
    fields: dict[str, str | None] = {}
    for name, value in form.items():
        if isinstance(value, dict):
            fields |= _flat(value, f"{prefix}{name}.")
        else:
            fields[prefix + name] = value_text(value)
    return fields


def _with_radios_joined(fields: Fields) -> Fields:
    """Turns a group of true/false columns, `tone.1` to `tone.5`, into one that holds the chosen option."""
    groups: dict[str, dict[str, list[bool]]] = defaultdict(dict)
    joined = dict(fields)
    for name, cells in fields.items():
        group, _, option = name.rpartition(".")
        if group and all(cell.lower() in ("true", "false") for cell in cells if cell):
            groups[group][option] = [(cell or "").lower() == "true" for cell in cells]
            del joined[name]
    for group, options in groups.items():
        joined[group] = [
            "; ".join(option for option, is_chosen in zip(options, row, strict=True) if is_chosen) or None
            for row in zip(*options.values(), strict=True)
        ]
    return joined


def _item_fields(table: Table, inputs: Fields, hints: SheetHints) -> dict[int | None, str]:
    """Returns the input that names the call, or by their numbers those of a HIT with several calls."""
    chosen = [name for name in inputs if stated(hints, "item", name, f"Input.{name}")]
    if len(chosen) == 1:
        return {None: chosen[0]}
    series: dict[str, dict[int | None, str]] = defaultdict(dict)
    for name in chosen or inputs:
        if match := _NUMBERED.fullmatch(name):
            series[match[1]][int(match[2])] = name
    for stem, names in series.items():
        names_calls = normal_name(stem) in SYNONYMS["item"] or holds_recordings(inputs[min(names.values())])
        if len(names) > 1 and (chosen or names_calls):
            return names
    return {None: item_field(inputs, hints, table.source)}


def _question_and_slot(name: str, items: Mapping[int | None, str]) -> tuple[str, int | None] | None:
    if None in items:
        return name, None
    match = _NUMBERED.fullmatch(_LABEL.sub("", name))
    return (match[1] or "overall", int(match[2])) if match and int(match[2]) in items else None
