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
    reward: Estimate  # of those that have one
    end_reasons: dict[str, int]
    failed_tasks: list[str]
    timing: dict[str, Estimate]  # of calls: pooled over gaps or planned events, clustered by call


def standings(conversations: Iterable[ScoredConversation]) -> list[AgentStanding]:
    rewards: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    endings: dict[str, Counter[str]] = defaultdict(Counter)
    timings: dict[str, dict[str, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for scored in conversations:
        one = scored.conversation
        agent = str(one.agent)
        if one.tracks:
            gaps = [m.duration_s for m in scored.moments if m.kind == "response_gap"]
            timings[agent]["response_gap_p50_s"].append(gaps)
            for name in (metric.name for metric in PLANNED.metrics):
                found = [m.measurements[name] for m in scored.moments if name in m.measurements]
                timings[agent][name].append(found)
        if one.outcome:
            endings[agent][str(one.outcome.end_reason)] += 1
            if one.outcome.reward is not None:
                rewards[agent][str(one.attributes["task"])].append(one.outcome.reward)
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
        np.array([sum(one) for one in by_task]), np.array([len(one) for one in by_task], float), unit="task"
    )


def _pooled(name: str, by_call: list[list[float]]) -> Estimate:
    """A rate, or the median of a time."""
    counts = np.array([len(one) for one in by_call])
    if not counts.any():
        return Estimate(reason="not put to the test")
    values, calls = np.concatenate(by_call), np.repeat(np.arange(len(counts)), counts)
    if name.endswith("_rate"):
        return intervals.clustered_share(values, calls)
    return intervals.percentiles(values, calls, [50])[0]
