"""Finding problems, as a job."""

from typing import Any

from secondear.features.problems.problems import problems
from secondear.features.problems.views import headline
from secondear.records.background import Finished
from secondear.records.progress import OnProgress
from secondear.workspace import Workspace


def find_problems(space: Workspace, arguments: dict[str, Any], on_progress: OnProgress) -> Finished:
    result = problems(
        judge=arguments["judge"], max_cost=arguments["max_cost"], workspace=space, on_progress=on_progress
    )
    lines = [f"{headline(result)}.", str(result.rows), *result.warnings]
    if result.failed:
        lines.append(f"{len(result.failed):,} could not be judged. The first: {result.failed[0].error}")
    return Finished(lines=lines, link="/problems")
