"""The latency figures that logs state, checked and put on the replies that they delayed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from secondear.records.conversation import STAGES, Stage, StageTime, Turn, Wait
from secondear.records.latency import answer_numbers

_LONGEST_S = 3600  # anything longer is a clock time, or in another unit
MS = 1000


def seconds(value: Any, per_second: int = 1) -> float | None:
    """Returns a logged duration in seconds, or None where the platform wrote null or -1 to mean unknown."""
    if isinstance(value, bool):
        return None
    try:
        duration_s = float(value) / per_second
    except (TypeError, ValueError, OverflowError):
        return None
    return duration_s if 0 <= duration_s <= _LONGEST_S else None


def elapsed_s(start: Any, end: Any, per_second: int = 1) -> float | None:
    try:
        return seconds(round((float(end) - float(start)) / per_second, 3))
    except (TypeError, ValueError, OverflowError):
        return None


def stage_times(durations_s: Mapping[Stage, float | None], name: str | None = None) -> tuple[StageTime, ...]:
    return tuple(
        StageTime(stage=stage, duration_s=duration_s, name=name or None)
        for stage, duration_s in durations_s.items()
        if duration_s is not None
    )


def logged_wait(figures: Any, keys: Mapping[Stage, str], total_key: str, per_second: int = 1) -> Wait:
    """Reads an object in which a platform has a key for each stage, and one for the whole wait."""
    if not isinstance(figures, Mapping):
        return Wait()
    durations_s = {stage: seconds(figures.get(key), per_second) for stage, key in keys.items()}
    return Wait(stages=stage_times(durations_s), total_s=seconds(figures.get(total_key), per_second))


def on_replies(turns: Sequence[Turn], before: Mapping[int, Sequence[Wait]] | None = None) -> list[Turn]:
    """Moves each figure from the turn that logged it to the next one in which the agent speaks.

    `before` holds figures that no turn logged, by the number of the turn that follows them. If the agent
    called a tool and never spoke, the figures go to that call's turn.
    """
    before = before or {}
    names = {call.id: call.name for turn in turns for call in turn.tool_calls if call.id}
    placed = [turn.without_latency() for turn in turns]
    pending: list[Wait] = []
    latest_agent = None
    for number, turn in enumerate(turns):
        pending += before.get(number, ())
        if turn.role == "caller":
            _put(placed, latest_agent, pending)
            pending = []
            latest_agent = None
        if turn.stages or turn.wait_s is not None:
            name = names.get(turn.tool_call_id or "")
            stages = tuple(replace(time, name=time.name or name) for time in turn.stages)
            pending.append(Wait(stages=stages, total_s=turn.wait_s))
        if turn.role == "agent":
            latest_agent = number
            if turn.text:
                _put(placed, number, pending)
                pending = []
                latest_agent = None
    _put(placed, latest_agent, [*pending, *before.get(len(turns), ())])
    return placed


def tied(turns: Sequence[Turn], waits: Sequence[Wait]) -> list[Turn] | None:
    """Gives each answer to the caller its entry in a list. Returns None unless there is one for each."""
    numbers = answer_numbers(turns)
    if len(numbers) != len(waits):
        return None
    placed = list(turns)
    for number, wait in zip(numbers, waits, strict=True):
        turn = turns[number]
        total_s = turn.wait_s if wait.total_s is None else wait.total_s
        placed[number] = replace(turn, stages=(*turn.stages, *wait.stages), wait_s=total_s)
    return placed


def _put(turns: list[Turn], number: int | None, waits: Sequence[Wait]) -> None:
    """Writes the figures into the turn with this number. The last whole wait that is stated counts."""
    if number is not None and waits:
        total_s = next((wait.total_s for wait in reversed(waits) if wait.total_s is not None), None)
        stages = _waited_for(time for wait in waits for time in wait.stages)
        turns[number] = replace(turns[number], stages=stages, wait_s=total_s)


def _waited_for(times: Iterable[StageTime]) -> tuple[StageTime, ...]:
    """A caller waits for every model call and tool, but only for their own last words and the first sound."""
    by_stage: dict[Stage, list[StageTime]] = {stage: [] for stage in STAGES}
    for time in times:
        by_stage[time.stage].append(time)
    by_stage["endpointing"] = by_stage["endpointing"][-1:]
    by_stage["recognition"] = by_stage["recognition"][-1:]
    by_stage["synthesis"] = by_stage["synthesis"][:1]
    return tuple(time for stage in STAGES for time in by_stage[stage])
