"""One stored run of a suite."""

from secondear.records.errors import NotFound
from secondear.records.suite_run import SuiteRun
from secondear.store import suite_runs
from secondear.workspace import Workspace


def find_run(space: Workspace, number: int) -> SuiteRun:
    with space.database.reading() as db:
        if run := suite_runs.find(db, number):
            return run
    raise NotFound(f"There is no finished suite run {number}.")
