"""The user's own read-only functions, with which a judge checks real calls against the records."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

from secondear.domains.tools import DomainTool, result_text, tool_of
from secondear.domains.user_code import Function, described, hash_of_file, load_file
from secondear.llm.prompt import Tool
from secondear.records.conversation import Conversation, ToolCall, Turn
from secondear.records.errors import InputError
from secondear.records.scored import ScoredConversation
from secondear.text.masking import Masker
from secondear.text.written import storable

_USUAL_TIMEOUT_S = 30
_LONGEST_RESULT = 20_000  # characters
_SUPPLIED = "conversation"  # the parameter that we fill in, and that the judge never sees
_NO_EVIDENCE = "A look-up that failed does not show that the agent was wrong."

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class LookUps:
    source: str
    fingerprint: str
    functions: Mapping[str, DomainTool]
    timeout_s: float
    masker: Masker | None
    _warned_of: set[str] = field(default_factory=set)

    @classmethod
    def read(cls, path: Path, masker: Masker | None) -> Self:
        module = load_file(path)
        listed = getattr(module, "READ_ONLY", None)
        if not listed or not isinstance(listed, list | tuple | set):
            raise InputError(
                f"--judge-tools: list the functions that change nothing in {path}, as READ_ONLY = [get_order]"
            )
        functions = {}
        for entry in listed:
            function = getattr(module, entry, None) if isinstance(entry, str) else entry
            if not (inspect.isroutine(function) and function.__name__.isidentifier()):
                raise InputError(f"{path}: READ_ONLY holds {entry!r}, which is not a named function")
            asked = [p for p in inspect.signature(function).parameters.values() if p.name != _SUPPLIED]
            if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in asked):
                raise InputError(f'{path}: "{function.__name__}" must take each of its arguments by name')
            functions[function.__name__] = tool_of(path, function.__name__, function, asked, read_only=True)
        timeout_s = getattr(module, "TIMEOUT_S", _USUAL_TIMEOUT_S)
        if not (isinstance(timeout_s, int | float) and timeout_s > 0):
            raise InputError(f"{path}: TIMEOUT_S must be a number of seconds above 0")
        return cls(
            source=str(path.absolute()),
            fingerprint=hash_of_file(path),
            functions=dict(sorted(functions.items())),
            timeout_s=timeout_s,
            masker=masker,
        )

    @property
    def tools(self) -> list[Tool]:
        return [function.offered for function in self.functions.values()]

    def obstacle(self, scored: ScoredConversation) -> str | None:
        return None

    def after(self, scored: ScoredConversation) -> Callable[[ToolCall], Awaitable[Turn]]:
        return partial(self._answer, scored.conversation)

    async def _answer(self, conversation: Conversation, call: ToolCall) -> Turn:
        if call.name not in self.functions:
            return self._failure(call, f'there is no tool "{call.name}"')
        tool = self.functions[call.name]
        try:
            arguments = tool.parsed(call.arguments)
        except ValueError as error:  # the judge's own mistake, which it can mend in its next round
            return self._failure(call, str(error))
        if _SUPPLIED in inspect.signature(tool.function).parameters:
            arguments[_SUPPLIED] = conversation
        deadline = asyncio.timeout(self.timeout_s)
        try:
            async with deadline:
                result = await Function(lambda given: tool.function(**given), call.name)(arguments)
            text = result_text(result)
        except Exception as error:
            why = f"it gave no answer within {self.timeout_s:g} s" if deadline.expired() else described(error)
            self._warn_once(call.name, why)
            return self._failure(call, why)
        return Turn(role="tool", text=self._shown(text), tool_call_id=call.id)

    def _failure(self, call: ToolCall, why: str) -> Turn:
        text = f"Error: {self._shown(why)}. {_NO_EVIDENCE}"
        return Turn(role="tool", text=text, tool_call_id=call.id, error=True)

    def _warn_once(self, name: str, why: str) -> None:
        if name not in self._warned_of:
            self._warned_of.add(name)
            message = 'The look-up "%s" failed at least once: %s. The judge was told so, and went on.'
            log.warning(message, name, self._shown(why))

    def _shown(self, text: str) -> str:
        """Masks before it cuts, since half of a secret fits no pattern."""
        text = storable(text)
        if self.masker:
            text = self.masker.text(text)
        if len(text) <= _LONGEST_RESULT:
            return text
        return f"{text[:_LONGEST_RESULT]} [{len(text) - _LONGEST_RESULT:,} more characters are left out]"
