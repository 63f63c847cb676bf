"""What finding problems with a judge would cost."""

from secondear.features.problems.problems import problems
from secondear.records.spending import first_plans
from secondear.workspace import Workspace


def cost_lines(space: Workspace, judge: str) -> list[str]:
    """Returns the estimate in sentences. It sends nothing."""
    plans = first_plans(lambda confirm: problems(judge=judge, confirm=confirm, workspace=space))
    if not plans:
        return ["This model has already answered for every conversation, so there is nothing to pay."]
    return [*map(str, plans), "Naming the groups may take a few more requests, which your limit also covers."]
