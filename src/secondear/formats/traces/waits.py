"""Where among a conversation's turns the latency figures of its spans belong."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from secondear.formats.traces.steps import Step
from secondear.records.conversation import Stage, Wait

# By the key of each step that gave turns, the number of the first turn that it can have delayed.
TurnNumbers: TypeAlias = dict[tuple[str, str], int]


def waits_by_turn(steps: Sequence[Step], numbers: TurnNumbers) -> dict[int, list[Wait]]:
    """Returns the figures by the number of the turn that follows them.

    A span that only holds figures, as LiveKit's do, goes with the model call beside it.
    """
    calls = [step for step in steps if step.kind == "model" and step.key in numbers]
    # LiveKit times the model in a span around the request, whose own length is then not needed.
    timed_apart = {step.trace for step in steps if step.kind == "other" and _has_stage(step, "model")}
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
        # A model span with no messages, in a trace that has them elsewhere, only wraps the real call.
        is_wrapper = step.trace in with_output and not (step.shown or step.said)
        if step.kind == "model" and (is_wrapper or step.trace in timed_apart):
            wait = replace(wait, stages=tuple(time for time in wait.stages if time.stage != "model"))
        beside = _call_beside(step, calls) if step.kind == "other" else step
        if beside and beside.key in numbers:
            waits[numbers[beside.key]].append(wait)
    return waits


def _call_beside(step: Step, calls: Sequence[Step]) -> Step | None:
    """Synthesis starts together with its model call, a little before or after. All else comes before it."""
    following = bisect_left(calls, step.start_s, key=lambda call: call.start_s)
    if _has_stage(step, "synthesis"):
        near = calls[max(0, following - 1) : following + 1]
        return min(near, key=lambda call: abs(call.start_s - step.start_s), default=None)
    return calls[following] if following < len(calls) else None


def _has_stage(step: Step, stage: Stage) -> bool:
    return step.wait is not None and any(time.stage == stage for time in step.wait.stages)
