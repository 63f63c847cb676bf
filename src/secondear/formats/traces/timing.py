"""Which stage of a reply a span times, and how long that took."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from secondear.formats.record_times import instant_of
from secondear.formats.stage_times import MS, elapsed_s, seconds, stage_times
from secondear.formats.traces.steps import Step
from secondear.records.conversation import Stage, Wait

# Attributes, each with how many of its unit make a second.
_FIRST_OUTPUT = {
    "metrics.ttfb": 1,  # Pipecat's
    "metrics.ttft": 1,
    "gen_ai.response.time_to_first_chunk": 1,
    "gen_ai.server.time_to_first_token": 1,
    "gen_ai.latency.time_to_first_token": 1,
    "ai.response.msToFirstChunk": MS,
}
_WHOLE_WAIT = {"turn.user_bot_latency_seconds": 1, "lk.e2e_latency": 1}
_LIVEKIT: dict[Stage, str] = {
    "endpointing": "lk.end_of_turn_delay",
    "recognition": "lk.transcription_delay",
    "model": "lk.response.ttft",
    "synthesis": "lk.response.ttfb",
}


def with_timing(
    step: Step, values: Mapping[str, Any], length_s: float | None, first_output_s: float | None = None
) -> Step:
    """Fills in the step's wait. A speech span lasts as long as the speech, so its length is no latency."""
    if step.kind == "model" and length_s == 0:  # the call was logged afterwards, and not timed
        length_s = None
    if (stated_s := _first_stated_s(values, _FIRST_OUTPUT)) is not None:
        first_output_s = stated_s
    durations_s = {stage: seconds(values.get(key)) for stage, key in _LIVEKIT.items()}
    name = step.call.name if step.call else values.get("lk.function_tool.name")
    if step.kind == "tool" or name:
        durations_s = {"tool": length_s}
    elif step.kind == "model" and durations_s["model"] is None:
        durations_s["model"] = length_s if first_output_s is None else first_output_s
    elif step.kind == "speech" and step.said:
        durations_s = {"recognition" if step.said[0].role == "caller" else "synthesis": first_output_s}
    stages = stage_times(durations_s, str(name) if name else None)
    total_s = _first_stated_s(values, _WHOLE_WAIT)
    if not stages and total_s is None:
        return step
    return replace(step, wait=Wait(stages=stages, total_s=total_s))


def since_start_s(step: Step, time: Any) -> float | None:
    """Returns the seconds from a step's start to a time in ISO 8601."""
    try:
        instant = instant_of(time)
    except (TypeError, ValueError, OverflowError):
        return None
    return elapsed_s(step.at.timestamp(), instant.timestamp()) if step.at and instant else None


def _first_stated_s(values: Mapping[str, Any], units: Mapping[str, int]) -> float | None:
    stated = (seconds(values[key], per_second) for key, per_second in units.items() if key in values)
    return next((duration_s for duration_s in stated if duration_s is not None), None)
