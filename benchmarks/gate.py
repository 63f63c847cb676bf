"""How often the gate ships, on seeded synthetic suites. Run with `python -m benchmarks.gate`."""

from collections import Counter

import numpy as np
import polars as pl

from secondear.features.gate.analysis.arms import Arms
from secondear.features.gate.analysis.rules import GateDecision
from secondear.pipeline.trust import Trust
from secondear.records.observations import Observations
from secondear.records.settings import GateRule
from secondear.records.verdict import Verdicts

JUST_OVER_THE_MARGIN = 0.051
WORLDS = ("spread", "a few tasks break", "all but perfect")


def suite(world: str, tasks: int, trials: int, loss: float, random: np.random.Generator) -> pl.DataFrame:
    """Each task has its own chance of success. The candidate's mean is lower by `loss`."""
    mean = 0.99 if world == "all but perfect" else 0.7
    old = random.beta(mean, 1 - mean, tasks)
    new = old * (1 - loss / mean if world == "spread" else random.random(tasks) >= loss / mean)
    chances = np.repeat(np.concatenate([old, new]), trials)
    return pl.DataFrame(
        {
            "agent": np.repeat(["old", "new"], tasks * trials),
            "task": np.tile(np.repeat(np.arange(tasks), trials), 2).astype(str),
            "reward": (random.random(len(chances)) < chances).astype(float),
        }
    )


def shipped(world: str, tasks: int, trials: int, loss: float, suites: int, paired: bool = True) -> float:
    random, found = np.random.default_rng(tasks), Counter[str]()
    for _ in range(suites):
        frame = suite(world, tasks, trials, loss, random)
        if not paired:
            other = suite(world, tasks, trials, loss, random).with_columns(task="other " + pl.col("task"))
            frame = pl.concat([frame.filter(agent="old"), other.filter(agent="new")])
        arms = Arms(
            data=Observations(frame=frame), is_candidate=frame["agent"] == "new", adjust_for=None, seed=0
        )
        found[GateDecision(arms, Trust(Verdicts(), [])).result(GateRule(metric="reward")).result] += 1
    return found["pass"] / suites


if __name__ == "__main__":
    cases = [(world, JUST_OVER_THE_MARGIN, paired) for paired in (True, False) for world in WORLDS]
    for world, loss, paired in [*cases, ("spread", 0, True)]:
        shares = (f"{shipped(world, tasks, 4, loss, 1000, paired):.1%}" for tasks in (10, 30, 100, 500))
        print(f"| {world}, loss {loss}, {'shared' if paired else 'other'} tasks |", " | ".join(shares), "|")
