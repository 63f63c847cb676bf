"""What a person decides about a problem."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import get_args

from secondear.records.errors import InputError, NotFound
from secondear.records.problem import Problem, ProblemStatus
from secondear.store import problems as stored
from secondear.store.database import Connection
from secondear.text.written import storable
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list

_LONGEST_NAME = 200


def rename_problem(id: str, name: str, *, workspace: PathLike | None = None) -> Problem:
    """Gives a problem a name, which no later grouping changes."""
    name = " ".join(storable(name).split())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(f"A problem's name must have from 1 to {_LONGEST_NAME} characters.")
    with _opened(workspace).database.writing() as db:
        problem = require_problem(db, id)
        problem.name = name
        problem.named_by = "person"
        stored.save(db, problem)
    return problem


def merge_problems(id: str, *others: Sequence[str] | str, workspace: PathLike | None = None) -> Problem:
    """Moves the others' members, present and future, to the first. Their ids then stand for it."""
    with _opened(workspace).database.writing() as db:
        kept = require_problem(db, id)
        named = [require_problem(db, other) for given in others for other in as_list(given)]
        merged = {problem.id: problem for problem in named if problem.id != kept.id}
        if not merged:
            raise InputError(f"Name another problem to merge into {kept.id}.")
        for problem in merged.values():
            kept.signatures += problem.signatures
            stored.move_members(db, problem.id, kept.id)
            stored.save(db, Problem(id=problem.id, name="", found_at=problem.found_at, merged_into=kept.id))
        stored.save(db, kept)
    return kept


def mark_problem(id: str, status: ProblemStatus, *, workspace: PathLike | None = None) -> Problem:
    """Marks a problem as "fixed" from now on, as "dismissed", or as "open" again."""
    if status not in get_args(ProblemStatus):
        raise InputError(f'A problem cannot be "{status}"; use fixed, dismissed or open.')
    with _opened(workspace).database.writing() as db:
        problem = require_problem(db, id)
        problem.status = status
        problem.fixed_at = datetime.now(UTC) if status == "fixed" else None
        stored.save(db, problem)
    return problem


def require_problem(db: Connection, id: str) -> Problem:
    if problem := stored.find(db, id):
        return problem
    raise NotFound(f'There is no problem "{id[:40]}". "secondear problems" lists them.')


def _opened(workspace: PathLike | None) -> Workspace:
    space = Workspace(workspace)
    space.require_conversations()
    return space
