"""Each task of a suite as a test in pytest."""

import os
from collections.abc import Callable
from typing import Any

from secondear.domains.suite import read_suite, suite_path
from secondear.features.simulation.candidates import GivenAgent
from secondear.features.simulation.task_choice import chosen_tasks
from secondear.features.suites import sentences
from secondear.features.suites.run_suite import run_suite
from secondear.workspace import PathLike


def suite_tests(suite: PathLike, *, agent: GivenAgent, **options: Any) -> Callable[[str], None]:
    """Returns a test with a case for each task. Assign it to a name that begins with `test_`.

    Each case plays only its own task, so -k and parallel workers work. `options` are those of `run_suite`.
    """
    import pytest  # only those who use this need it

    tasks = [written.task for written in read_suite(os.fspath(suite)).tasks]
    chosen_tasks(tasks)  # a suite of nothing but drafts is refused, since its skips would look like a pass
    path = suite_path(os.fspath(suite))  # a test may change the working folder
    as_draft = pytest.mark.skip(reason='It is a draft. Edit it, and delete its line "draft = true".')
    cases = [pytest.param(task.id, id=task.id, marks=[as_draft] if task.draft else []) for task in tasks]

    def test_task(task_id: str) -> None:
        (task,) = run_suite(path, agent=agent, task=task_id, **options).tasks
        if not task.passed:
            heading = f"{sentences.HEADINGS[task.status]}: {sentences.title(task)}"
            pytest.fail("\n".join([heading, *sentences.explanation(task)]), pytrace=False)

    return pytest.mark.parametrize("task_id", cases)(test_task)
