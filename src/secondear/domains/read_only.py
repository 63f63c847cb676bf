"""A domain's tools for a judge, which sees the state that a conversation left and cannot change it."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from secondear.domains.domain import Domain
from secondear.domains.reward import VERIFIED
from secondear.domains.world import World, changed
from secondear.llm.prompt import Tool
from secondear.records.conversation import ToolCall, Turn
from secondear.records.errors import InputError
from secondear.records.scored import ScoredConversation


@dataclass(frozen=True)
class ReadOnlyTools:
    domain: Domain

    def __post_init__(self) -> None:
        if not self.tools:
            raise InputError(
                "--judge-tools: list the tools that change nothing as READ_ONLY in "
                f"{self.domain.folder / 'tools.py'}"
            )

    @property
    def source(self) -> str:
        return self.domain.source

    @property
    def fingerprint(self) -> str:
        return self.domain.fingerprint

    @property
    def tools(self) -> list[Tool]:
        return [tool.offered for tool in self.domain.tools.values() if tool.read_only]

    def obstacle(self, scored: ScoredConversation) -> str | None:
        if self._changes(scored) is None:
            return (
                f'its end state in the domain "{self.domain.name}" is not known; simulate it again, or '
                "leave out --judge-tools"
            )
        return None

    def after(self, scored: ScoredConversation) -> Callable[[ToolCall], Awaitable[Turn]]:
        state_json = json.dumps(changed(json.loads(self.domain.state_json), self._changes(scored)))
        tools = {name: tool for name, tool in self.domain.tools.items() if tool.read_only}

        async def answer(call: ToolCall) -> Turn:
            return World(state_json, tools).answer(call)

        return answer

    def _changes(self, scored: ScoredConversation) -> Any:
        for assessment in scored.assessments:
            if assessment.source == VERIFIED and assessment.details["domain"] == self.fingerprint:
                return assessment.details["changes"]
        return None
