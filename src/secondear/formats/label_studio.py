"""Label Studio's labelling set-up, tasks and results."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any
from xml.etree import ElementTree

from secondear.formats.malformed import MALFORMED
from secondear.records.errors import InputError
from secondear.records.round import Response, Round, choices

ITEM = "secondear_item"  # Label Studio numbers tasks anew, so our key travels in their data
# These cannot clash with a dimension, whose name has no hyphen.
_NOTE = "rater-note"
_TAG = "tag-"


@dataclass(frozen=True, kw_only=True)
class Annotation:
    item: str
    annotator: str
    response: Response
    place: str


def labelling_config(round: Round) -> str:
    view = ElementTree.Element("View")
    listens = "audio" in round.rubric.sees
    target = "audio" if listens else "dialogue"

    def add(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
        return ElementTree.SubElement(parent, tag, attributes)

    def literal(text: str) -> str:
        return " ".join(text.split()).replace("$", "\uff04")  # a dollar would name a task's field

    add(view, "Header", value=literal(round.rubric.instructions), size="5")
    if listens:
        add(view, "Audio", name="audio", value="$audio", splitchannels="true")
    if round.rubric.sees != {"audio"} or round.rubric.attributes or round.rubric.documents:
        add(view, "Paragraphs", name="dialogue", value="$dialogue", layout="dialogue")
    for dimension in round.rubric.dimensions:
        add(view, "Header", value=literal(dimension.question))
        group = add(
            view,
            "Choices",
            name=f"rate-{dimension.name}",
            toName=target,
            choice="single-radio",
            required="true",
        )
        for answer, meaning in choices(dimension).items():
            add(group, "Choice", value=literal(f"{answer}: {meaning}".removesuffix(": ")), alias=answer)
    for name, values in round.tags.items():
        add(view, "Header", value=literal(name))
        group = add(view, "Choices" if values else "TextArea", name=_TAG + name, toName=target)
        for value in values:
            add(group, "Choice", value=literal(value))
    add(view, "TextArea", name=_NOTE, toName=target, placeholder="Note")
    ElementTree.indent(view)
    return ElementTree.tostring(view, "unicode")


def task(
    item: str,
    audio_url: str | None,
    goal: object,
    turns: Iterable[Mapping[str, Any]],
    context: Iterable[Mapping[str, str]] = (),
) -> dict[str, Any]:
    dialogue = [{"author": "goal", "text": str(goal)}] if goal else []
    dialogue += [{"author": entry["name"], "text": entry["text"]} for entry in context]
    for turn in turns:
        calls = (f"{call['name']}({call['arguments']})" for call in turn.get("tool_calls", ()))
        dialogue.append({"author": turn["role"], "text": "\n".join(filter(None, [turn.get("text"), *calls]))})
    data = {ITEM: item, "dialogue": dialogue}
    if audio_url:
        data["audio"] = audio_url
    return {"data": data}


def annotations(record: Any, place: str) -> Iterator[Annotation]:
    """Yields what people submitted for a task, leaving out predictions, drafts and skipped tasks."""
    if not isinstance(record, dict) or not isinstance(record.get("data"), dict) or ITEM not in record["data"]:
        raise InputError(
            f'{place}: it is no task of a round. In Label Studio, export as "JSON", not "JSON-MIN".'
        )
    try:
        for annotation in record.get("annotations") or ():
            if not annotation.get("was_cancelled"):
                annotator = annotator_of(annotation)
                yield Annotation(
                    item=str(record["data"][ITEM]),
                    annotator=annotator,
                    response=replace(_response(annotation), annotator=annotator),
                    place=place,
                )
    except MALFORMED as error:
        raise InputError(
            f"{place}: an annotation is not in Label Studio's form ({error}); export it again"
        ) from None


def annotator_of(annotation: Mapping[str, Any]) -> str:
    who = annotation["completed_by"]
    return str(who.get("email") or who["id"]) if isinstance(who, dict) else str(who)


def _response(annotation: Mapping[str, Any]) -> Response:
    given = {}
    for result in annotation["result"]:
        value = result.get("value", {})
        answers = value.get("choices") or value.get("text")
        if not answers:
            answers = [value[key] for key in ("rating", "number") if key in value]
        if not isinstance(answers, list):
            answers = [answers]
        given[result.get("from_name", "")] = "\n".join(map(str, answers))
    seconds = float(annotation.get("lead_time") or 0)
    return Response(
        answers={
            name.removeprefix("rate-"): text.partition(":")[0]
            for name, text in given.items()
            if name.startswith("rate-") and text
        },
        tags={name.removeprefix(_TAG): text for name, text in given.items() if name.startswith(_TAG)},
        note=given.get(_NOTE, ""),
        seconds=seconds if 0 < seconds < math.inf else 0,
    )
