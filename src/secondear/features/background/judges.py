"""Running, improving and validating judges."""

from typing import Any

from secondear.features.judges.work import Work, carry_out
from secondear.records.background import Finished
from secondear.records.progress import OnProgress
from secondear.render.app_wording import errors_on_judge_pages, on_judge_pages
from secondear.workspace import Workspace


def judge_work(space: Workspace, arguments: dict[str, Any], on_progress: OnProgress) -> Finished:
    with errors_on_judge_pages():
        lines, link = carry_out(space, Work(**arguments), on_progress)
    return Finished(lines=[on_judge_pages(line) for line in lines], link=link)
