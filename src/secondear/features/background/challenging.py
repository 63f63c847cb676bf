"""Running a set of challenges."""

from typing import Any

from secondear.features.challenges.kept_runs import run_and_keep
from secondear.features.challenges.views import counts
from secondear.records.background import Finished
from secondear.records.progress import OnProgress
from secondear.render import wording
from secondear.workspace import Workspace


def run_set(space: Workspace, arguments: dict[str, Any], on_progress: OnProgress) -> Finished:
    """Replies and verdicts are stored as they come, so a repeat pays for none of them twice."""
    name = arguments["set"]
    id = arguments["id"]
    result = run_and_keep(space, name, id, arguments["options"], arguments["max_cost"], on_progress)
    lines = [counts(result.runs[0]), *(wording.spent(model, usage) for model, usage in result.spent.items())]
    return Finished(lines=lines, link=f"/challenges/sets/{name}/runs/{id}")
