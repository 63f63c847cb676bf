"""What finding problems with a judge would cost."""

from collections.abc import Sequence

from secondear.features.problems.problems import problems
from secondear.records.errors import InputError
from secondear.records.spending import JudgePlan
from secondear.workspace import Workspace


def cost_lines(space: Workspace, judge: str) -> list[str]:
    """Runs the search up to its first request, which is declined."""
    plans: list[JudgePlan] = []

    def decline(offered: Sequence[JudgePlan]) -> bool:
        plans.extend(offered)
        return False

    try:
        problems(judge=judge, confirm=decline, workspace=space)
    except InputError:
        if not plans:
            raise
    if not plans:
        return ["This model has already answered for every conversation, so there is nothing to pay."]
    return [*map(str, plans), "Naming the groups may take a few more requests, which your limit also covers."]
