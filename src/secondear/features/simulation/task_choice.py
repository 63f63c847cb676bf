"""Which of a suite's tasks a run plays."""

from collections.abc import Sequence

from secondear.domains.tasks import Task
from secondear.records.errors import InputError

_HOW_TO_FINISH = 'Edit each, and delete its line "draft = true".'


def chosen_tasks(
    tasks: Sequence[Task], ids: Sequence[str] = (), count: int | None = None
) -> tuple[list[Task], list[str]]:
    """Returns the first `count` of the tasks with these ids, and warnings. Drafts are left out."""
    drafts = [task.id for task in tasks if task.draft]
    finished = [task for task in tasks if not task.draft]
    warnings = [f"Left out as drafts: {some_ids(drafts)}. {_HOW_TO_FINISH}"] if drafts else []
    if not finished:
        raise InputError(warnings[0])
    known = [task.id for task in finished]
    for name in ids:
        if name in drafts:
            raise InputError(f'--task "{name}" is a draft. Edit it, and delete its line "draft = true".')
        if name not in known:
            raise InputError(f'--task "{name}" is not known; use one of {some_ids(known, most=50)}')
    if count is not None and count < 1:
        raise InputError("--tasks must be 1 or more")
    chosen = [task for task in finished if not ids or task.id in ids]
    if count and count > len(chosen):
        warnings.append(f"There are only {len(chosen):,} tasks; --trials plays each again.")
    return chosen[:count], warnings


def some_ids(ids: Sequence[str], most: int = 10) -> str:
    """Lists the first few, and counts the rest."""
    listed = ", ".join(ids[:most])
    return f"{listed} and {len(ids) - most:,} more" if len(ids) > most else listed
