"""One conversation's own copy of a domain's database."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from secondear.domains.tools import DomainTool
from secondear.records.conversation import ToolCall, Turn
from secondear.text.written import storable

# The keys that lead to a place in the database, and a list with its new value (empty if it was removed).
Change: TypeAlias = tuple[Sequence[str], Sequence[Any]]


class World:
    def __init__(
        self, state_json: str, tools: Mapping[str, DomainTool], other_result: str | None = None
    ) -> None:
        """`other_result` answers a call of any tool that is not listed. Without it, that is an error."""
        self._other_result = other_result
        self._state_json = state_json
        self._tools = tools

    @property
    def state(self) -> Any:
        return json.loads(self._state_json)

    def answer(self, call: ToolCall) -> Turn:
        """Runs a tool call. A call that fails changes nothing, and its error is returned as the result."""
        if call.name not in self._tools and self._other_result is not None:
            return Turn(role="tool", text=self._other_result, tool_call_id=call.id)
        try:
            if call.name not in self._tools:
                raise ValueError(f'there is no tool "{call.name}"')
            state = self.state
            result = self._tools[call.name](state, call.arguments)
            self._state_json = json.dumps(state, default=str)
        except (Exception, SystemExit) as error:
            why = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
            return Turn(role="tool", text=storable(f"Error: {why}"), tool_call_id=call.id, error=True)
        return Turn(role="tool", text=storable(result), tool_call_id=call.id)


def changes(before: Any, after: Any, place: tuple[str, ...] = ()) -> Iterator[Change]:
    """Yields the differences. Objects are compared key by key, and anything else as a whole."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        if before != after:
            yield place, [after]
        return
    for key in before | after:
        if key in before and key in after:
            yield from changes(before[key], after[key], (*place, key))
        else:
            new_value = [after[key]] if key in after else []
            yield (*place, key), new_value


def changed(state: Any, edits: Sequence[Change]) -> Any:
    for place, value in edits:
        owner = state
        for key in place[:-1]:
            owner = owner.setdefault(key, {})
        if value:
            owner[place[-1]] = value[0]
        else:
            owner.pop(place[-1], None)
    return state


def merged(state: Any, expected: Any) -> Any:
    """Returns the database with a task's `expect` applied to it."""
    if not isinstance(expected, dict):
        return expected
    result = dict(state) if isinstance(state, dict) else {}
    for key, value in expected.items():
        if value == "<removed>":
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result
