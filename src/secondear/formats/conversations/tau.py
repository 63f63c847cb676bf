"""The results of tau2-bench and tau-bench."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, cast

from secondear.formats.conversations.chat_log import chat_turns
from secondear.formats.conversations.messages import as_text, tool_call, tool_result
from secondear.formats.conversations.reading import Context, Format, Read, at
from secondear.formats.record_times import is_within_a_call
from secondear.records.conversation import Role, Turn

_USUAL_TICK_S = 0.2
_SIDES: dict[str, Role] = {"user": "caller", "agent": "agent"}
_GOAL_PARTS = ("reason_for_call", "known_info", "unknown_info", "task_instructions")


def read_simulation(record: Mapping[str, Any], context: Context) -> Iterator[Read]:
    info = context.envelope().get("info")
    task_id = str(record["task_id"])
    goal = at(_tasks_by_id(context).get(task_id), "user_scenario.instructions")
    policy = at(info, "environment_info.policy")
    turns = [Turn(role="system", text=as_text(policy))] if policy else []
    if record.get("ticks"):
        turns += _tick_turns(
            record["ticks"], at(info, "audio_native_config.tick_duration_seconds") or _USUAL_TICK_S
        )
    else:
        messages: list[Any] = []
        for message in record.get("messages") or ():
            messages.extend(message.get("tool_messages") or [message])
        turns += chat_turns(messages, context.place)
    details = {
        "origin": "simulated",
        "agent": at(info, "agent_info.llm") or at(info, "agent_info.implementation"),
        "simulator": at(info, "user_info.llm"),
        "domain": at(info, "environment_info.domain_name"),
        "task": task_id,
        "trial": record.get("trial"),
        "goal": "\n".join(filter(None, map(goal.get, _GOAL_PARTS))) if isinstance(goal, dict) else goal,
        "started_at": record.get("start_time") or record.get("timestamp"),
        "reward": at(record, "reward_info.reward"),
        "end_reason": record["termination_reason"],
        "cost_usd": record.get("agent_cost"),
    }
    recording = context.path.parent.parent / f"artifacts/task_{task_id}/sim_{record.get('id')}/audio/both.wav"
    read = context.read(record.get("id"), turns, details, recordings=[recording])
    yield replace(read, channels={"caller": 0, "agent": 1})


def _tasks_by_id(context: Context) -> Mapping[str, Any]:
    tasks = context.envelope().get("tasks") or ()
    if context.memo.get("tasks") is not tasks:
        context.memo.update(by_id={str(at(task, "id")): task for task in reversed(tasks)}, tasks=tasks)
    return cast(Mapping[str, Any], context.memo["by_id"])


def _tick_turns(ticks: Sequence[Mapping[str, Any]], tick_s: float) -> list[Turn]:
    """A turn is a run of ticks in which one side speaks."""
    if not is_within_a_call(tick_s):
        raise ValueError("tick_duration_seconds is out of range")
    timed: list[tuple[int, Turn]] = []
    for side, role in _SIDES.items():
        speaking = [bool(at(tick, f"{side}_chunk.contains_speech")) for tick in ticks]
        for speaks, group in groupby(range(len(ticks)), speaking.__getitem__):
            places = list(group)
            if speaks:
                text = "".join(as_text(at(ticks[place], f"{side}_chunk.content")) for place in places).strip()
                start_s = round(places[0] * tick_s, 3)
                end_s = round((places[-1] + 1) * tick_s, 3)
                timed.append((places[0], Turn(role=role, text=text, start_s=start_s, end_s=end_s)))
        for place, tick in enumerate(ticks):
            if calls := tuple(map(tool_call, tick.get(f"{side}_tool_calls") or ())):
                timed.append((place, Turn(role=role, text="", tool_calls=calls)))
            for result in tick.get(f"{side}_tool_results") or ():
                turn = tool_result(result.get("content"), result.get("id"), bool(result.get("error")))
                timed.append((place, turn))
    return [turn for _, turn in sorted(timed, key=lambda pair: pair[0])]


def read_trajectory(record: Mapping[str, Any], context: Context) -> Iterator[Read]:
    """These records name neither agent nor domain, but their files are called MODEL-DOMAIN.json."""
    stem = context.path.name.removesuffix(".gz").rpartition(".")[0]
    agent, _, domain = stem.rpartition("-")
    if domain not in ("airline", "retail"):
        agent = stem
        domain = ""
    turns = list(chat_turns(record["traj"], context.place))
    if at(record, "info.error"):
        ending = "error"
    elif turns and "###STOP###" in turns[-1].text:
        ending = "user_stop"
    else:  # the environment scores only a run that it ended
        ending = "transfer" if at(record, "info.reward_info") else "max_steps"
    details = {
        "origin": "simulated",
        "agent": agent,
        "domain": domain,
        "task": str(record["task_id"]),
        "trial": record.get("trial"),
        "goal": at(record, "info.task.instruction"),
        "reward": record.get("reward"),
        "end_reason": ending,
    }
    yield context.read(f"{stem}-{record['task_id']}-{record.get('trial', 0)}", turns, details)


TAU2 = Format(
    "tau2-bench results",
    "user_info|termination_reason",
    lambda record: {"task_id", "termination_reason"} <= record.keys(),
    read_simulation,
)
TAU = Format(
    "tau-bench trajectories", "traj", lambda record: {"task_id", "traj"} <= record.keys(), read_trajectory
)
