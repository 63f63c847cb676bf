"""Running, improving and validating judges."""

from typing import Any

from secondear.features.judges.plain import in_app
from secondear.features.judges.work import Work, carry_out
from secondear.records.background import Finished
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress
from secondear.workspace import Workspace


def judge_work(space: Workspace, arguments: dict[str, Any], on_progress: OnProgress) -> Finished:
    try:
        lines, link = carry_out(space, Work(**arguments), on_progress)
    except InputError as error:
        raise InputError(in_app(str(error))) from error
    return Finished(lines=[in_app(line) for line in lines], link=link)
