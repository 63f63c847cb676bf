"""Running, improving and validating judges."""

from typing import Any

from secondear.features.judges.work import Work, carry_out
from secondear.records.background import Finished
from secondear.records.progress import OnProgress
from secondear.workspace import Workspace


def judge_work(space: Workspace, arguments: dict[str, Any], on_progress: OnProgress) -> Finished:
    lines, link = carry_out(space, Work(**arguments), on_progress)
    return Finished(lines=lines, link=link)
