"""Making rating rounds, and following them."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import get_args

from secondear.features.rounds.adjudication import agreed_answers
from secondear.features.rounds.analysis.assigning import missing_assignments
from secondear.features.rounds.analysis.progress import RoundProgress, round_progress
from secondear.features.rounds.item_sampling import ItemSampler
from secondear.formats.rubric_file import read_rubric
from secondear.formats.tables import normal_name
from secondear.records.errors import InputError
from secondear.records.result import Result
from secondear.records.round import Assignment, Response, Round, RoundItem, SampleKind
from secondear.records.rubric import Rubric
from secondear.records.verdict import base_language
from secondear.store import rounds as stored
from secondear.store import samples
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, chosen_from, plain_name
from secondear.workspace.tokens import NewToken, create_token, tokens

_MOST_ITEMS = 100_000


class NothingToDraw(InputError):
    pass


@dataclass(frozen=True, kw_only=True)
class NewRound(Result):
    number: int | None  # None on a dry run
    items: dict[str, int]  # by purpose
    hours: float  # of all raters together, roughly
    hours_by_rater: dict[str, float]
    links: list[NewToken] = field(default_factory=list)  # for those who had none
    warnings: list[str] = field(default_factory=list)


def create_round(
    *,
    rater: Sequence[str] | str = (),
    rubric: PathLike | None = None,
    dimension: Sequence[str] | str = (),
    raters_per_item: int = 2,
    size: int = 50,
    sample: SampleKind | None = None,
    by: Sequence[str] | str = (),
    conversation: Sequence[str] | str = (),
    planted: int = 0,
    practice: int = 0,
    hours: float | None = None,
    tag: Sequence[str] | str = (),
    name: str | None = None,
    seed: int = 0,
    dry_run: bool = False,
    where: Sequence[str] | str = (),
    since: str | None = None,
    until: str | None = None,
    workspace: PathLike | None = None,
) -> NewRound:
    """Draws conversations that no earlier round had on these dimensions, and shares them among the raters.

    A rater is NAME, or NAME=LANGUAGE,...; a tag is NAME, or NAME=CHOICE,... `conversation` gives ids or keys
    to rate, or with a random `sample`, to draw from.
    """
    space = Workspace(workspace)
    by = as_list(by)
    space.require_conversations()
    if not sample:
        sample = _usual_sample(by, conversation)
    if sample not in get_args(SampleKind) or bool(by) != (sample == "stratified"):
        raise InputError(
            "--sample is random, flagged, or stratified; only the last takes --by ATTRIBUTE, and needs it"
        )
    if not (
        1 <= raters_per_item <= 100 and all(0 <= count <= _MOST_ITEMS for count in (size, planted, practice))
    ):
        raise InputError(
            f"--raters-per-item must be from 1 to 100, and the numbers of items from 0 to {_MOST_ITEMS:,}"
        )
    if hours is not None and not (hours > 0 and sample == "flagged"):
        raise InputError(
            "--hours caps a flagged sample, and must be above 0; for another, try --dry-run with a --size"
        )
    if not rubric:
        rubric = "voice" if space.has_audio() else "task"
    full_rubric = read_rubric(os.fspath(rubric))
    asked_rubric, warnings = _asked_of(full_rubric, dimension)
    round = Round(
        name=plain_name(name or f"{full_rubric.name}, {sample}", "--name"),
        rubric=asked_rubric,
        sample=sample,
        raters_per_item=raters_per_item,
        raters=_raters(rater),
        tags={normal_name(tag_name): values for tag_name, values in _named_lists(tag, "--tag").items()},
        seed=seed,
        created_at=datetime.now(UTC),
    )
    selection = space.selection([*as_list(where), *full_rubric.where], since, until)
    sampler = ItemSampler(space=space, round=round, selection=selection, warnings=warnings)
    if practice:
        sampler.add_practice(practice)
    named = sampler.named(as_list(conversation)) if conversation else None
    if named and sample == "flagged":
        sampler.add_named(named)
    elif size and sample == "flagged":
        sampler.add_flagged(size, hours)
    elif size:
        sampler.add_random(size, by, named)
    if planted:
        sampler.add_planted(planted)
    if all(item.purpose == "practice" for item in sampler.items):
        needs = "a recording" if "audio" in full_rubric.sees else "a transcript"
        if full_rubric.where:
            needs += f" and {', '.join(full_rubric.where)}"
        raise NothingToDraw(
            f'No conversation is left to draw: "{full_rubric.name}" needs {needs}, '
            "and earlier rounds keep theirs."
        )
    if dry_run:
        return _described(
            round, sampler.items, missing_assignments(round, sampler.items, []), sampler.warnings
        )
    with space.database.writing() as db:
        round = stored.add(db, round, sampler.items)
        assignments = missing_assignments(round, sampler.items, [])
        stored.assign(db, assignments)
        samples.save(db, samples.of_round(round.number), sampler.chances)
    return replace(
        _described(round, sampler.items, assignments, sampler.warnings), links=_links(space, round)
    )


def add_rater(round: int, rater: Sequence[str] | str, *, workspace: PathLike | None = None) -> NewRound:
    """Adds raters to a round.

    They get the items that are short of raters, and the items that nobody has begun are shared out anew.
    """
    space = Workspace(workspace)
    with space.database.writing() as db:
        current = round_numbered(stored.every(db), round)
        current = replace(current, raters={**current.raters, **_raters(rater)})
        stored.change(db, current)
        items = stored.items(db, round)
        assigned = stored.assigned(db, round=round)
        families = {item.id: item.family or item.id for item in items}
        # A rater's next item may be on their screen, so it counts as begun.
        next_items = {
            assignment.rater: assignment.item for assignment in reversed(assigned) if not assignment.done
        }
        answered = [assignment.item for assignment in assigned if assignment.response != Response()]
        begun = {families[item] for item in (*next_items.values(), *answered)}
        free = {
            (assignment.item, assignment.rater): assignment.id
            for assignment in assigned
            if families[assignment.item] not in begun
        }
        stored.unassign(db, list(free.values()))
        added = missing_assignments(current, items, stored.assigned(db, round=round))
        stored.assign(
            db,
            [
                replace(assignment, id=free.get((assignment.item, assignment.rater), assignment.id))
                for assignment in added
            ],
        )
        described = _described(current, items, stored.assigned(db, round=round), [])
    return replace(described, links=_links(space, current))


def close_round(round: int, *, reopen: bool = False, workspace: PathLike | None = None) -> None:
    """Closes a round, so that its raters can no longer see or change it. Their ratings stay."""
    with Workspace(workspace).database.writing() as db:
        stored.change(db, replace(round_numbered(stored.every(db), round), closed=not reopen))


def rounds(round: int | None = None, *, workspace: PathLike | None = None) -> list[RoundProgress]:
    """Returns the progress, agreement, time and disputes of one round, or of all."""
    space = Workspace(workspace)
    results = []
    with space.database.reading() as db:
        by_number = stored.every(db)
        chosen = by_number.values() if round is None else [round_numbered(by_number, round)]
        parts = [
            (listed, stored.items(db, listed.number), stored.assigned(db, round=listed.number))
            for listed in chosen
        ]
    for current, items, assigned in parts:
        ids = {}
        agreed = {}
        for scored in space.scored([item.conversation for item in items]):
            ids[scored.conversation.key] = scored.id
            agreed[scored.conversation.key] = agreed_answers(scored, current.rubric)
        results.append(round_progress(current, items, assigned, ids, agreed))
    return results


def round_numbered(every: dict[int, Round], number: int) -> Round:
    if number not in every:
        raise InputError(f"There is no round {number}; the list of rounds shows those that exist.")
    return every[number]


def _asked_of(rubric: Rubric, names: Sequence[str] | str) -> tuple[Rubric, list[str]]:
    """Returns the rubric with only the dimensions to be rated, and a warning for any free text."""
    wanted = chosen_from([dimension.name for dimension in rubric.dimensions], names, "--dimension")
    chosen = [dimension for dimension in rubric.dimensions if dimension.name in wanted]
    comparable = tuple(dimension for dimension in chosen if dimension.answer != "text")
    texts = [dimension.name for dimension in chosen if dimension.answer == "text"]
    left_out = f"A round leaves out {', '.join(texts)}: free text cannot be compared between raters."
    if not comparable:
        raise InputError(f"{left_out} Choose a dimension with a scale or categories.")
    return rubric.model_copy(update={"dimensions": comparable}), [left_out] if texts else []


def _usual_sample(by: Sequence[str], conversations: Sequence[str] | str) -> SampleKind:
    if by:
        return "stratified"
    return "flagged" if conversations else "random"


def _described(
    round: Round, items: Sequence[RoundItem], assignments: Sequence[Assignment], warnings: list[str]
) -> NewRound:
    minutes = {item.id: item.minutes for item in items}
    by_rater = {
        rater: sum(minutes[assignment.item] for assignment in assignments if assignment.rater == rater) / 60
        for rater in round.raters
    }
    counts = Counter(assignment.item for assignment in assignments)
    real = [item for item in items if item.purpose != "practice"]
    if short := sum(counts[item.id] < round.raters_per_item for item in real):
        warnings = [
            *warnings,
            f"{short:,} items have fewer than {round.raters_per_item} raters; add raters to the round.",
        ]
    if round.raters_per_item == 1:
        warnings = [*warnings, "One rater an item serves for corrected averages, but a verdict needs two."]
    return NewRound(
        number=round.number or None,
        items=dict(Counter(item.purpose for item in items)),
        hours=sum(by_rater.values()) or sum(minutes.values()) * round.raters_per_item / 60,
        hours_by_rater=by_rater,
        warnings=warnings,
    )


def _links(space: Workspace, round: Round) -> list[NewToken]:
    with_token = {
        token.name for token in tokens(workspace=space) if token.role == "rater" and not token.revoked_at
    }
    return [
        create_token("rater", rater, workspace=space) for rater in round.raters if rater not in with_token
    ]


def _raters(given: Sequence[str] | str) -> dict[str, tuple[str, ...]]:
    return {
        name: tuple(map(base_language, spoken)) for name, spoken in _named_lists(given, "--rater").items()
    }


def _named_lists(given: Sequence[str] | str, option: str) -> dict[str, tuple[str, ...]]:
    lists: dict[str, tuple[str, ...]] = {}
    for names, has_values, values in (text.partition("=") for text in as_list(given)):
        for name in [names] if has_values else names.split(","):
            lists[plain_name(name, option)] = tuple(filter(None, map(str.strip, values.split(","))))
    return lists
