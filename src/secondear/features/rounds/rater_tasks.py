"""A rater's side of a round. What leaves here is all that a rater can ever learn."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from secondear.records.conversation import Conversation
from secondear.records.errors import InputError, NotFound
from secondear.records.fingerprint import fingerprint
from secondear.records.round import Assignment, Response, Round, RoundItem, choices, score_of
from secondear.records.score import Assessment, rater_source
from secondear.scorers.model_judge.presentation import shown_turns
from secondear.store import assessments, conversations, rounds
from secondear.store.database import Connection
from secondear.workspace import Workspace

_LONGEST_NOTE, _LONGEST_TAG = 10_000, 100
_MOST_SECONDS = 4 * 3600


@dataclass(frozen=True)
class RatingTask:
    round: Round
    item: RoundItem
    assignment: Assignment
    conversation: Conversation


def worklist(space: Workspace, rater: str) -> list[dict[str, Any]]:
    with space.database.reading() as db:
        every = rounds.every(db)
        return [
            {"id": one.id, "done": one.done}
            for one in rounds.assigned(db, rater=rater)
            if not every[one.round].closed
        ]


def task_for(space: Workspace, rater: str, id: str) -> RatingTask:
    with space.database.reading() as db:
        return _task(db, rater, id)


def blind_view(task: RatingTask) -> dict[str, Any]:
    rubric, assignment = task.round.rubric, task.assignment
    return {
        "instructions": rubric.instructions,
        "dimensions": [
            {"name": one.name, "question": one.question, "choices": list(choices(one).items())}
            for one in rubric.dimensions
        ],
        "tags": task.round.tags,
        "audio": "audio" in rubric.sees,
        "turns": list(shown_turns(task.conversation, rubric)),
        "goal": task.conversation.attributes.get("goal") if "goal" in rubric.sees else None,
        "practice": task.item.purpose == "practice",
        "response": assignment.response,
        "done": assignment.done,
        "feedback": task.item.agreed if assignment.done else {},
    }


def respond(space: Workspace, rater: str, id: str, **changes: Any) -> RatingTask:
    """Only what is given changes, so that two tabs do not undo each other. It is stored when this returns."""
    with space.database.writing() as db:
        task = _task(db, rater, id)
        before = task.assignment.response
        changes["tags"] = {**before.tags, **changes.get("tags", {})}
        return store_response(db, task, replace(before, **changes))


def store_response(db: Connection, task: RatingTask, response: Response) -> RatingTask:
    before, dimensions = task.assignment.response, {one.name: one for one in task.round.rubric.dimensions}
    _check(task.round, response)
    if task.item.purpose == "practice" and task.assignment.done:
        return task  # the agreed answers have been shown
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
        assessments.add(db, [(task.conversation.key, one) for one in changed])
        if response.tags != before.tags:
            _retag(db, task)
    return replace(task, assignment=assignment)


def _task(db: Connection, rater: str, id: str) -> RatingTask:
    for assignment in rounds.assigned(db, id=id, rater=rater):
        round, found = rounds.every(db)[assignment.round], rounds.item(db, assignment.item)
        if found and not round.closed:
            key = found[1].conversation
            return RatingTask(round, found[1], assignment, conversations.with_keys(db, [key])[key])
    raise NotFound("This item is no longer on your list. Reload the page.")


def _check(round: Round, response: Response) -> None:
    for name in response.answers.keys() - {dimension.name for dimension in round.rubric.dimensions}:
        raise InputError(f'This round does not ask about "{name[:40]}".')
    for name, value in response.tags.items():
        if (
            name not in round.tags
            or len(value) > _LONGEST_TAG
            or (value and value not in (round.tags[name] or [value]))
        ):
            raise InputError(
                f'"{value[:40]}" cannot be the tag "{name[:40]}"; pick a choice, or write up to '
                f"{_LONGEST_TAG} letters"
            )
    if len(response.note) > _LONGEST_NOTE or not response.seconds >= 0:
        raise InputError(
            f"A note can have {_LONGEST_NOTE:,} characters at most, and a time cannot be negative."
        )


def _retag(db: Connection, task: RatingTask) -> None:
    """A conversation gets what most of its raters said."""
    tags, panel = dict(task.conversation.tags), rounds.assigned(db, item=task.item.id)
    for name, listed in task.round.tags.items():
        given = (one.response.tags.get(name, "").strip() for one in sorted(panel, key=lambda one: one.rater))
        if votes := Counter(value if listed else value.casefold() for value in given if value):
            tags[name] = votes.most_common(1)[0][0]
        elif task.assignment.response.tags.get(name):
            tags.pop(name, None)
    conversations.save(db, [replace(task.conversation, tags=tags)])
