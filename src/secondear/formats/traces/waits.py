"""Where among a conversation's turns the latency figures of its spans belong."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from secondear.records.conversation import Stage, Wait

if TYPE_CHECKING:
    from secondear.formats.traces.steps import Step


def waits_by_turn(steps: Sequence["Step"], places: Mapping[tuple[str, str], int]) -> dict[int, list[Wait]]:
    """Returns the figures by the number of the turn that follows them.

    `places` has that number for the steps that gave the turns. A span that only holds figures, as LiveKit's
    do, goes with the model call beside it.
    """
    calls = [step for step in steps if step.kind == "model" and (step.trace, step.id) in places]
    starts_s = [_start_s(step) for step in calls]
    # LiveKit times the model in a span around the request, whose own length is then not needed.
    timed_apart = {step.trace for step in steps if step.kind == "other" and _times(step, "model")}
    with_output = {step.trace for step in calls if step.said}
    tools_seen = set()
    waits = defaultdict(list)
    for step in steps:
        if not (wait := step.wait):
            continue
        if step.call and step.call.id:
            if (step.trace, step.call.id) in tools_seen:
                continue
            tools_seen.add((step.trace, step.call.id))
        is_shell = step.trace in with_output and not (step.shown or step.said)
        if step.kind == "model" and (is_shell or step.trace in timed_apart):
            wait = replace(wait, stages=tuple(time for time in wait.stages if time.stage != "model"))
        beside = step if step.kind != "other" else _call_beside(step, calls, starts_s)
        if beside and (beside.trace, beside.id) in places:
            waits[places[beside.trace, beside.id]].append(wait)
    return waits


def _call_beside(step: "Step", calls: Sequence["Step"], starts_s: Sequence[float]) -> "Step | None":
    """Synthesis starts together with its model call, a little before or after. All else comes before it."""
    following = bisect_left(starts_s, _start_s(step))
    if _times(step, "synthesis"):
        near = calls[max(0, following - 1) : following + 1]
        return min(near, key=lambda call: abs(_start_s(call) - _start_s(step)), default=None)
    return calls[following] if following < len(calls) else None


def _times(step: "Step", stage: Stage) -> bool:
    return step.wait is not None and any(time.stage == stage for time in step.wait.stages)


def _start_s(step: "Step") -> float:
    return step.at.timestamp() if step.at else 0
