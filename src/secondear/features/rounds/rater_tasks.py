"""A rater's side of a round. What leaves here is all that a rater can ever learn."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from secondear.records.conversation import Conversation
from secondear.records.errors import InputError, NotFound
from secondear.records.fingerprint import fingerprint
from secondear.records.round import Assignment, Response, Round, RoundItem, choices, score_of
from secondear.records.score import Assessment, rater_source
from secondear.records.selection import field_name
from secondear.scorers.model_judge.context import context_for_people
from secondear.scorers.model_judge.presentation import shown_turns
from secondear.store import assessments, conversations, rounds
from secondear.store.database import Connection
from secondear.workspace import Workspace

_LONGEST_NOTE = 10_000
_LONGEST_TAG = 100
_MOST_SECONDS = 4 * 3600


@dataclass(frozen=True)
class RatingTask:
    round: Round
    item: RoundItem
    assignment: Assignment
    conversation: Conversation


def worklist(space: Workspace, rater: str) -> list[dict[str, Any]]:
    with space.database.reading() as db:
        by_number = rounds.every(db)
        return [
            {"id": assignment.id, "done": assignment.done}
            for assignment in rounds.assigned(db, rater=rater)
            if _is_open_to(by_number[assignment.round], rater)
        ]


def task_for(space: Workspace, rater: str, id: str) -> RatingTask:
    with space.database.reading() as db:
        return _task(db, rater, id)


def blind_view(task: RatingTask) -> dict[str, Any]:
    rubric = task.round.rubric
    assignment = task.assignment
    context = context_for_people(task.conversation, rubric)
    return {
        "instructions": rubric.instructions,
        "dimensions": [
            {
                "name": dimension.name,
                "question": dimension.question,
                "answer": dimension.answer,
                "choices": list(choices(dimension).items()),
            }
            for dimension in rubric.dimensions
        ],
        "tags": task.round.tags,
        "audio": "audio" in rubric.sees,
        "turns": list(shown_turns(task.conversation, rubric)),
        "goal": task.conversation.attributes.get("goal") if "goal" in rubric.sees else None,
        **({"context": context} if context else {}),
        "background": _background(task),
        "practice": task.item.purpose == "practice",
        "response": assignment.response,
        "done": assignment.done,
        "feedback": task.item.agreed if assignment.done else {},
    }


def _background(task: RatingTask) -> list[tuple[str, str]]:
    """Returns the attributes and documents that the rubric shows a judge, so that both know as much."""
    rubric = task.round.rubric
    fields = task.conversation.fields()
    values = ((name, fields.get(field_name(name, fields))) for name in rubric.attributes)
    return [
        *((name, str(value)) for name, value in values if value is not None),
        *rubric.document_texts.items(),
    ]


def respond(
    space: Workspace, rater: str, id: str, seen: Mapping[str, str] | None = None, **changes: Any
) -> RatingTask:
    """Stores a rater's changes. Only the given fields change, so that two tabs do not undo each other.

    `seen` has what the sender last saw under "note", "answers.NAME" or "tags.NAME". A field that has
    changed since then keeps its newer value.
    """
    seen = seen or {}
    with space.database.writing() as db:
        task = _task(db, rater, id)
        before = task.assignment.response
        for part, stored in (("answers", before.answers), ("tags", before.tags)):
            changes[part] = dict(stored) | {
                name: value
                for name, value in changes.get(part, {}).items()
                if seen.get(f"{part}.{name}") in (None, stored.get(name, ""))
            }
        if seen.get("note") not in (None, before.note):
            changes.pop("note", None)
        return store_response(db, task, replace(before, **changes))


def store_response(db: Connection, task: RatingTask, response: Response) -> RatingTask:
    before = task.assignment.response
    dimensions = {dimension.name: dimension for dimension in task.round.rubric.dimensions}
    _check(task.round, response)
    if task.item.purpose == "practice" and task.assignment.done:
        # The agreed answers have been shown, so only the note and the tags may change.
        response = replace(response, answers=before.answers)
    response = replace(
        response,
        answers={**before.answers, **response.answers},
        seconds=min(_MOST_SECONDS, max(before.seconds, response.seconds)),
    )
    changed = [
        Assessment(
            source=rater_source("person", task.assignment.rater, dimensions[name].metric),
            input_hash=fingerprint(answer, response.note),
            scores=(score_of(dimensions[name], answer, response.note),),
            details={"round": task.round.number},
        )
        for name, answer in response.answers.items()
        if (answer, response.note) != (before.answers.get(name), before.note)
    ]
    assignment = replace(task.assignment, response=response, done=len(response.answers) == len(dimensions))
    rounds.respond(db, assignment)
    if task.item.purpose != "practice":
        assessments.add(db, [(task.conversation.key, assessment) for assessment in changed])
        if response.tags != before.tags:
            _retag(db, task)
    return replace(task, assignment=assignment)


def _task(db: Connection, rater: str, id: str) -> RatingTask:
    for assignment in rounds.assigned(db, id=id, rater=rater):
        round = rounds.every(db)[assignment.round]
        round_and_item = rounds.item(db, assignment.item)
        if round_and_item and _is_open_to(round, rater):
            _, item = round_and_item
            key = item.conversation
            return RatingTask(round, item, assignment, conversations.with_keys(db, [key])[key])
    raise NotFound("This item is no longer on your list. Reload the page.")


def _is_open_to(round: Round, rater: str) -> bool:
    return not round.closed and rater in round.raters


def _check(round: Round, response: Response) -> None:
    if unasked := response.answers.keys() - {dimension.name for dimension in round.rubric.dimensions}:
        raise InputError(f'This round does not ask about "{min(unasked)[:40]}".')
    for name, value in response.tags.items():
        listed = round.tags.get(name)
        is_unlisted = bool(value and listed and value not in listed)
        if name not in round.tags or len(value) > _LONGEST_TAG or is_unlisted:
            raise InputError(
                f'"{value[:40]}" cannot be the tag "{name[:40]}"; pick a choice, or write up to '
                f"{_LONGEST_TAG} letters"
            )
    if len(response.note) > _LONGEST_NOTE or not response.seconds >= 0:
        raise InputError(
            f"A note can have {_LONGEST_NOTE:,} characters at most, and a time cannot be negative."
        )


def _retag(db: Connection, task: RatingTask) -> None:
    """Sets each of the conversation's tags to what most of its raters said."""
    tags = dict(task.conversation.tags)
    panel = rounds.assigned(db, item=task.item.id)
    for name, listed in task.round.tags.items():
        given = (
            assignment.response.tags.get(name, "").strip()
            for assignment in sorted(panel, key=lambda assignment: assignment.rater)
        )
        if votes := Counter(value if listed else value.casefold() for value in given if value):
            tags[name] = votes.most_common(1)[0][0]
        elif task.assignment.response.tags.get(name):
            tags.pop(name, None)
    conversations.save(db, [replace(task.conversation, tags=tags)])
