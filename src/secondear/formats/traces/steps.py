"""A span of any tracing tool, reduced to what a conversation needs, and how spans become conversations."""

import pickle
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from tempfile import TemporaryFile
from typing import Any, Literal

from secondear.records.conversation import ToolCall, Turn
from secondear.text.history import is_same, unseen

_LOOK_BACK = 500  # turns; comparing each span with the whole of a long history takes quadratic time


@dataclass(frozen=True, kw_only=True)
class Step:
    source: str
    trace: str
    id: str
    kind: Literal["model", "tool", "other"]
    at: datetime | None
    conversation: str | None = None  # one step of a trace is enough to name it
    shown: Sequence[Turn] = ()
    said: Sequence[Turn] = ()  # for a tool, its result
    call: ToolCall | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    payload: Mapping[str, Any] = field(default_factory=dict)  # only for finding the agent's version


class Steps:
    """A conversation's spans may lie anywhere in any file, so they wait on disk until all are read."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115 - closed by `grouped`
        self._offsets: dict[str, list[int]] = defaultdict(list)
        self._conversations: dict[str, str] = {}

    def add(self, step: Step) -> None:
        if step.conversation:
            self._conversations.setdefault(step.trace, step.conversation)
        self._offsets[step.trace].append(self._file.tell())
        pickle.dump(step, self._file)

    def grouped(self) -> Iterator[tuple[str, list[Step]]]:
        """Yields the steps of each conversation in time order. A trace that names none stands alone."""
        by_conversation: dict[str, list[int]] = defaultdict(list)
        for trace, offsets in self._offsets.items():
            by_conversation[self._conversations.get(trace, trace)] += offsets
        with self._file:
            for id, offsets in by_conversation.items():
                steps = {}
                for offset in offsets:
                    self._file.seek(offset)
                    step = pickle.load(self._file)
                    steps[step.trace, step.id] = step
                yield id, sorted(steps.values(), key=lambda step: step.at.timestamp() if step.at else 0)


def turns_of(steps: Sequence[Step]) -> list[Turn]:
    """Joins steps into turns. A span around model calls repeats them, so it counts only if they are empty."""
    with_model = {step.trace for step in steps if step.kind == "model" and (step.shown or step.said)}
    system: list[Turn] = []
    history: list[Turn] = []
    starts: dict[str, int] = {}

    def add(turns: Sequence[Turn]) -> None:
        history.extend(turns)
        system.extend(turn for turn in turns if turn.role == "system")

    def new_among(turns: Sequence[Turn], start: int) -> list[Turn]:
        cut = max(0, len(history) - len(turns) - _LOOK_BACK)
        kept = system[:1] if cut else []
        return unseen(kept + history[cut:], turns, max(0, start - cut) + len(kept))

    for step in steps:
        if step.kind == "other" and (step.trace in with_model or not (step.shown or step.said)):
            continue
        start = starts.setdefault(step.trace, len(history))
        if step.kind == "tool":
            add(_tool_turns(history[-_LOOK_BACK:], step))
            continue
        with_model.add(step.trace)
        new = new_among(step.shown, start)
        add(new)
        # Two instrumentations may record one call, and an agent's output may be the whole exchange.
        if any(turn.role == "caller" for turn in step.said):
            add(new_among(step.said, start))
        else:
            since = max(start, len(history) - min(len(step.said), _LOOK_BACK))
            recent = [] if any(turn.role != "system" for turn in new) else history[since:]
            said = (turn for turn in step.said if not (turn.role == "system" and system))
            add([turn for turn in said if not any(is_same(turn, earlier) for earlier in recent)])
    return sorted(history, key=lambda turn: turn.role != "system")


def has_words(turns: Sequence[Turn]) -> bool:
    return any(turn.role in ("caller", "agent") and turn.text for turn in turns)


def _tool_turns(history: Sequence[Turn], step: Step) -> list[Turn]:
    if not step.call:
        return []
    answered = {turn.tool_call_id for turn in history if turn.tool_call_id}
    if step.call.id in answered:
        return []
    waiting = (call for turn in history for call in turn.tool_calls if call.id not in answered)
    asked = next((call for call in waiting if _is_same_call(call, step.call)), None)
    turns = []
    if asked is None:
        asked = step.call
        turns.append(Turn(role="agent", text="", tool_calls=(asked,)))
    turns += [replace(result, tool_call_id=asked.id) for result in step.said if result.text or result.error]
    return turns


def _is_same_call(first: ToolCall, second: ToolCall) -> bool:
    if first.id and second.id:
        return first.id == second.id
    return first.name == second.name
