"""How each agent of a simulation did."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from secondear.records.conversation import Conversation
from secondear.records.estimate import Estimate
from secondear.stats import intervals


@dataclass(frozen=True, kw_only=True)
class AgentStanding:
    agent: str
    conversations: int
    reward: Estimate  # of those that have one
    end_reasons: dict[str, int]
    failed_tasks: list[str]


def standings(conversations: Iterable[Conversation]) -> list[AgentStanding]:
    rewards: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    endings: dict[str, Counter[str]] = defaultdict(Counter)
    for one in conversations:
        if one.outcome:
            endings[str(one.agent)][str(one.outcome.end_reason)] += 1
            if one.outcome.reward is not None:
                rewards[str(one.agent)][str(one.attributes["task"])].append(one.outcome.reward)
    return [
        AgentStanding(
            agent=agent,
            conversations=ended.total(),
            reward=_mean_reward(list(rewards[agent].values())),
            end_reasons=dict(ended.most_common()),
            failed_tasks=[task for task, earned in rewards[agent].items() if min(earned) < 1],
        )
        for agent, ended in endings.items()
    ]


def _mean_reward(by_task: list[list[float]]) -> Estimate:
    if not by_task:
        return Estimate(reason="no conversation has a reward")
    return intervals.share(
        np.array([sum(one) for one in by_task]), np.array([len(one) for one in by_task], float), unit="task"
    )
