"""The tools of one task: the domain's, and those with canned results."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict

from secondear.domains.domain import Domain
from secondear.domains.expectations import CannedTool
from secondear.domains.tasks import Task
from secondear.domains.tools import DomainTool
from secondear.llm.prompt import Tool

SUCCESS = '{"ok": true}'
_SUCCEEDS = CannedTool(result=SUCCESS)


class _AnyArguments(BaseModel):
    model_config = ConfigDict(extra="allow")


def with_canned_tools(domain: Domain, task: Task) -> Domain:
    """A canned result takes the place of a domain's tool. A tool that is only in `must_call` succeeds."""
    expected = {call.tool: _SUCCEEDS for call in task.must_call if call.tool not in domain.tools}
    canned = {
        name: _tool(name, written, domain.tools.get(name))
        for name, written in (expected | task.tools).items()
    }
    return replace(domain, tools={**domain.tools, **canned}) if canned else domain


def with_expected_tools(domain: Domain, tasks: Sequence[Task]) -> Domain:
    """Offers each task every tool that any task expects, since its own alone would give the answer away."""
    names = sorted({call.tool for task in tasks for call in task.must_call})
    return replace(domain, tools={name: _tool(name, _SUCCEEDS, None) for name in names})


def _tool(name: str, canned: CannedTool, real: DomainTool | None) -> DomainTool:
    def answer(_state: Any, /, **_arguments: Any) -> Any:
        if canned.error is not None:
            raise ValueError(canned.error)
        return canned.result

    bare = Tool(
        name=name, description=name.replace("_", " "), parameters={"type": "object", "properties": {}}
    )
    usual = real.offered if real else bare
    offered = Tool(
        name=name,
        description=canned.description or usual.description,
        parameters=canned.parameters or usual.parameters,
    )
    return DomainTool(offered=offered, function=answer, arguments=_AnyArguments, read_only=False)
