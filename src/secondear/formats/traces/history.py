"""The turns of a conversation so far, to which each span adds what it does not merely repeat."""

from collections.abc import Sequence
from dataclasses import replace

from secondear.formats.conversations.messages import decoded
from secondear.formats.traces.steps import Step
from secondear.records.conversation import ToolCall, Turn
from secondear.text.history import is_same, unseen

_LOOK_BACK = 500  # turns; comparing each span with the whole of a long history takes quadratic time


class History:
    """The turns so far. Each method returns those that it has added."""

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self._system: list[Turn] = []
        self._starts: dict[str, int] = {}  # where each trace's turns begin
        self._has_new_input = False
        self._unshown: list[int] = []  # the places of tool spans' results that no prompt has repeated yet

    def add_input(self, step: Step) -> list[Turn]:
        start = self._starts.setdefault(step.trace, len(self.turns))
        new = self._add_repeated(step.shown, start) if step.shown else []
        self._has_new_input = any(turn.role != "system" for turn in new)
        return new

    def add_output(self, step: Step) -> list[Turn]:
        if step.kind == "tool":
            return self._add_tool(step)
        start = self._starts[step.trace]
        # An agent's output may be the whole exchange, and two instrumentations may record one call.
        if any(turn.role == "caller" for turn in step.said):
            return self._add_repeated(step.said, start)
        since = max(start, len(self.turns) - min(len(step.said), _LOOK_BACK))
        recent = [] if self._has_new_input else self.turns[since:]
        said = (turn for turn in step.said if not (turn.role == "system" and self._system))
        new = [turn for turn in said if not any(_is_repeat(turn, earlier) for earlier in recent)]
        return self._add(new if step.kind == "model" else self._without_known_tools(new))

    def _add(self, turns: list[Turn]) -> list[Turn]:
        self.turns += turns
        self._system += [turn for turn in turns if turn.role == "system"]
        return turns

    def _add_repeated(self, turns: Sequence[Turn], start: int) -> list[Turn]:
        """Adds what is new among turns that may repeat the history."""
        cut = max(0, len(self.turns) - len(turns) - _LOOK_BACK)
        kept = self._system[:1] if cut else []
        new = unseen(kept + self.turns[cut:], turns, max(0, start - cut) + len(kept))
        # A prompt may order parallel calls in another way, which hides a result among the known turns.
        waiting = {call.id for call in _waiting(self._exchange()) if call.id}
        waiting -= {turn.tool_call_id for turn in new}
        missed = [turn for turn in _last_exchange(turns) if turn.tool_call_id in waiting]
        self._unshown = [p for p in self._unshown if not any(is_same(self.turns[p], turn) for turn in turns)]
        new = self._without_known_tools([*missed, *new])
        self._unshown = []
        return self._add(new)

    def _without_known_tools(self, turns: list[Turn]) -> list[Turn]:
        """Drops the calls and results that a tool's own span has told in other words."""
        exchange = self._exchange()
        called = {(call.id, call.name) for turn in exchange for call in turn.tool_calls if call.id}
        answered = {turn.tool_call_id for turn in exchange if turn.tool_call_id}
        kept: list[Turn] = []
        for number, turn in enumerate(turns):
            if turn.role == "caller":
                return kept + turns[number:]
            if turn.role == "tool":
                if turn.tool_call_id not in answered and not self._take_as_copy(turn):
                    kept.append(turn)
                continue
            calls = tuple(call for call in turn.tool_calls if (call.id, call.name) not in called)
            if calls or turn.text:
                kept.append(replace(turn, tool_calls=calls))
        return kept

    def _take_as_copy(self, result: Turn) -> bool:
        """Lets a prompt's result replace a tool span's, where no ids tell them apart."""
        for place in self._unshown:
            known = self.turns[place]
            if not (known.tool_call_id and result.tool_call_id):
                self.turns[place] = replace(known, text=result.text, error=known.error or result.error)
                self._unshown.remove(place)
                return True
        return False

    def _add_tool(self, step: Step) -> list[Turn]:
        exchange = self._exchange()
        if not step.call or (step.call.id and any(turn.tool_call_id == step.call.id for turn in exchange)):
            return []
        new = []
        asked = _asked_for(step.call, _waiting(exchange))
        if asked is None:
            asked = step.call
            new += self._add([Turn(role="agent", text="", tool_calls=(asked,))])
        for result in step.said:
            if result.text or result.error:
                self._unshown = [*self._unshown[-_LOOK_BACK:], len(self.turns)]
                new += self._add([replace(result, tool_call_id=asked.id)])
        return new

    def _exchange(self) -> Sequence[Turn]:
        return _last_exchange(self.turns[-_LOOK_BACK:])


def _last_exchange(turns: Sequence[Turn]) -> Sequence[Turn]:
    """Returns the turns since the caller last spoke, and since any call before that which still waits."""
    start = 0
    waiting = 0
    for place, turn in enumerate(turns):
        if turn.role == "caller" and not waiting:
            start = place + 1
        elif turn.role == "tool":
            waiting = max(0, waiting - 1)
        elif turn.role == "agent":
            waiting = waiting + len(turn.tool_calls) if turn.tool_calls else 0
    return turns[start:]


def _waiting(turns: Sequence[Turn]) -> list[ToolCall]:
    """Returns the calls that have no result. One with no id is answered by the next result with none."""
    calls: list[ToolCall] = []
    for turn in turns:
        calls += turn.tool_calls
        if turn.role == "tool":
            answered = next((call for call in calls if call.id == turn.tool_call_id), None)
            if answered:
                calls.remove(answered)
    return calls


def _asked_for(ran: ToolCall, waiting: Sequence[ToolCall]) -> ToolCall | None:
    """Finds the model's request for a call that ran: by its id, else its arguments, else its name."""
    by_id = [call for call in waiting if ran.id and call.id == ran.id]
    by_name = [call for call in waiting if call.name == ran.name]
    by_arguments = [call for call in by_name if decoded(call.arguments) == decoded(ran.arguments)]
    without_id = [call for call in by_name if not (call.id and ran.id)]
    return next(iter(by_id or by_arguments or without_id), None)


def _is_repeat(turn: Turn, earlier: Turn) -> bool:
    """Calls with no ids are the same only if their arguments are."""
    if not is_same(turn, earlier):
        return False
    arguments = _arguments_without_ids(turn)
    earlier_arguments = _arguments_without_ids(earlier)
    return not (arguments and earlier_arguments) or arguments == earlier_arguments


def _arguments_without_ids(turn: Turn) -> list[object]:
    return [decoded(call.arguments) for call in turn.tool_calls if not call.id]
