"""Every kind of background job.

A job that was interrupted is called again with the same arguments, so it must be safe to repeat. An
InputError fails it with that message, and the warnings that it logs are shown on its page.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeAlias

from secondear.records.background import Finished
from secondear.records.progress import OnProgress
from secondear.workspace import Workspace

Work: TypeAlias = Callable[[Workspace, dict[str, Any], OnProgress], Finished]

# Each is "file:function" in this folder, and is imported only by the process that does the job.
KINDS = {
    "problems": "problem_search:find_problems",
    "challenge": "challenging:run_set",
    "judges": "judges:judge_work",
    "upload": "reading:read_upload",
    "pull": "reading:pull_calls",
}


def work_of(kind: str) -> Work:
    file, _, function = KINDS[kind].partition(":")
    work: Work = getattr(import_module(f"{__package__}.{file}"), function)
    return work
