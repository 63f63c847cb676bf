"""How each agent of a simulation did."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from secondear.records.estimate import Estimate
from secondear.records.planned import PLANNED
from secondear.records.scored import ScoredConversation
from secondear.stats import intervals


@dataclass(frozen=True, kw_only=True)
class AgentStanding:
    agent: str
    conversations: int
    reward: Estimate  # over the conversations that have a reward
    end_reasons: dict[str, int]
    failed_tasks: list[str]
    timing: dict[str, Estimate]  # of calls: pooled over gaps or planned events, clustered by call


def standings(conversations: Iterable[ScoredConversation]) -> list[AgentStanding]:
    rewards: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    endings: dict[str, Counter[str]] = defaultdict(Counter)
    timings: dict[str, dict[str, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for scored in conversations:
        conversation = scored.conversation
        agent = str(conversation.agent)
        if conversation.tracks:
            gaps = [m.duration_s for m in scored.moments if m.kind == "response_gap"]
            timings[agent]["response_gap_p50_s"].append(gaps)
            for name in (metric.name for metric in PLANNED.metrics):
                values = [m.measurements[name] for m in scored.moments if name in m.measurements]
                timings[agent][name].append(values)
        if conversation.outcome:
            endings[agent][str(conversation.outcome.end_reason)] += 1
            if conversation.outcome.reward is not None:
                rewards[agent][str(conversation.attributes["task"])].append(conversation.outcome.reward)
    return [
        AgentStanding(
            agent=agent,
            conversations=ended.total(),
            reward=_mean_reward(list(rewards[agent].values())),
            end_reasons=dict(ended.most_common()),
            failed_tasks=[task for task, earned in rewards[agent].items() if min(earned) < 1],
            timing={name: _pooled(name, by_call) for name, by_call in timings[agent].items()},
        )
        for agent, ended in endings.items()
    ]


def _mean_reward(by_task: list[list[float]]) -> Estimate:
    if not by_task:
        return Estimate(reason="no conversation has a reward")
    return intervals.share(
        np.array([sum(rewards) for rewards in by_task]),
        np.array([len(rewards) for rewards in by_task], float),
        unit="task",
    )


def _pooled(name: str, by_call: list[list[float]]) -> Estimate:
    """Pools the values of all calls into a rate, or into the median of a time."""
    counts = np.array([len(call_values) for call_values in by_call])
    if not counts.any():
        return Estimate(reason="not put to the test")
    values = np.concatenate(by_call)
    calls = np.repeat(np.arange(len(counts)), counts)
    if name.endswith("_rate"):
        return intervals.clustered_share(values, calls)
    return intervals.percentiles(values, calls, [50])[0]
