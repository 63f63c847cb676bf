"""A span of any tracing tool, reduced to what a conversation needs, and how spans become conversations."""

import pickle
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from tempfile import TemporaryFile
from typing import Any, Literal

from secondear.formats.conversations.messages import decoded
from secondear.formats.stage_times import on_replies
from secondear.formats.traces.waits import waits_by_turn
from secondear.records.conversation import Role, ToolCall, Turn, Wait
from secondear.text.history import is_same, unseen

_LOOK_BACK = 500  # turns; comparing each span with the whole of a long history takes quadratic time


@dataclass(frozen=True, kw_only=True)
class Step:
    source: str
    trace: str
    id: str
    kind: Literal["model", "tool", "speech", "other"] = "other"
    at: datetime | None
    conversation: str | None = None  # one step of a trace is enough to name it
    shown: Sequence[Turn] = ()
    said: Sequence[Turn] = ()  # for a tool, its result
    call: ToolCall | None = None
    wait: Wait | None = None  # the latency that it logs
    unread: bool = False  # some of its content was not understood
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
    """Joins steps into turns. Speech spans, where a side has them, stand in for the model's text."""
    telling = _telling(steps)
    heard = {turn.role for step in telling if step.kind == "speech" for turn in step.said}
    places: dict[tuple[str, str], int] = {}  # for each step, the first turn that it can have delayed
    if heard:
        turns = _as_spoken(telling, heard, places)
    else:
        history = _History()
        for step in telling:
            history.add_input(step)
            place = len(history.turns)
            if _is_news(step, history.add_output(step)):
                places[step.trace, step.id] = place
        turns = history.turns
    turns = on_replies(turns, waits_by_turn(steps, places))
    return sorted(turns, key=lambda turn: turn.role != "system")


def _is_news(step: Step, added: Sequence[Turn]) -> bool:
    """Whether it is more than a second record of one model call, whose time must not count twice."""
    return bool(added) or not step.said or step.kind != "model"


def has_words(turns: Sequence[Turn]) -> bool:
    return any(turn.role in ("caller", "agent") and turn.text for turn in turns)


def unread_spans(steps: Sequence[Step]) -> int:
    """Counts the spans that the turns rest on, and whose content was not wholly understood."""
    return len({(step.trace, step.id) for step in _telling(steps) if step.unread})


def warnings_of(steps: Sequence[Step]) -> tuple[str, ...]:
    warnings = []
    if count := unread_spans(steps):
        warnings.append(
            f"In {count:,} of its spans, some content was not understood. That is left out of its turns."
        )
    if _unconfirmed_reply(steps):
        warnings.append("No speech span holds the agent's last reply, so it may not have been spoken.")
    return tuple(warnings)


def _telling(steps: Sequence[Step]) -> list[Step]:
    """Drops the spans around model calls, which repeat them. The outermost supplies a side that they lack."""
    by_trace: dict[str, list[int]] = defaultdict(list)
    for place, step in enumerate(steps):
        by_trace[step.trace].append(place)
    before: dict[int, Step] = {}
    after: dict[int, Step] = {}
    for places in by_trace.values():
        own = [steps[place] for place in places]
        inner = [step for step in own if step.kind in ("model", "speech")]
        outer = [step for step in own if step.kind == "other"]
        unread = [step for step in outer if step.unread]
        has_caller = any(turn.role == "caller" for step in inner for turn in (*step.shown, *step.said))
        if not has_caller and (asking := [step for step in outer if step.shown] or unread):
            before[places[0]] = replace(asking[0], said=())
        if not any(step.said for step in inner) and (replying := [s for s in outer if s.said] or unread):
            after[places[-1]] = replace(replying[0], shown=())
    telling: list[Step] = []
    for place, step in enumerate(steps):
        around = (before.get(place), None if step.kind == "other" else step, after.get(place))
        telling += filter(None, around)
    return telling


class _History:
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
    arguments = [[decoded(call.arguments) for call in t.tool_calls if not call.id] for t in (turn, earlier)]
    return is_same(turn, earlier) and (not all(arguments) or arguments[0] == arguments[1])


def _as_spoken(
    steps: Sequence[Step], heard: set[Role | None], places: dict[tuple[str, str], int]
) -> list[Turn]:
    """Takes the `heard` sides' words from the speech spans, and all else from the model calls.

    It also fills in `places`.
    """
    history = _History()
    unconfirmed = _unconfirmed_reply(steps)
    turns: list[Turn] = []
    for step in steps:
        if step.kind == "speech":
            for turn in step.said:
                if turns and turns[-1].role == turn.role and not turns[-1].tool_calls:
                    turns[-1] = replace(turn, text=f"{turns[-1].text} {turn.text}")
                else:
                    turns.append(turn)
                places[step.trace, step.id] = len(turns) - 1 if turn.role == "agent" else len(turns)
            continue
        turns += _without_words(history.add_input(step), heard)
        said = history.add_output(step)
        if _is_news(step, said):
            places[step.trace, step.id] = len(turns)
        turns += said if step is unconfirmed else _without_words(said, heard)
    return turns


def _without_words(turns: Sequence[Turn], roles: set[Role | None]) -> Iterator[Turn]:
    for turn in turns:
        if turn.role not in roles:
            yield turn
        elif turn.tool_calls:
            yield replace(turn, text="")


def _unconfirmed_reply(steps: Sequence[Step]) -> Step | None:
    """Returns the last model call if the agent's speech spans end before it, as in an export cut short."""
    last = None
    is_heard = False
    for step in steps:
        if step.kind == "model":
            last = step if has_words(step.said) else None
        elif step.kind == "speech" and any(turn.role == "agent" for turn in step.said):
            is_heard = True
            last = None
    return last if is_heard else None
