"""How often the gate ships, on seeded synthetic suites. Run with `python -m benchmarks.gate`."""

from collections import Counter

import numpy as np
import polars as pl

from secondear.features.gate.analysis.amounts import Amounts
from secondear.features.gate.analysis.arms import Arms
from secondear.features.gate.analysis.intervals import verdict
from secondear.features.gate.analysis.rules import GateDecision
from secondear.pipeline.trust import Trust
from secondear.records.observations import Observations
from secondear.records.settings import GateRule
from secondear.records.verdict import Verdicts
from secondear.stats.comparing import ALPHA, paired_difference
from secondear.stats.looks import alpha_at

JUST_OVER_THE_MARGIN = 0.051
WORLDS = ("spread", "a few tasks break", "all but perfect")


def rewards(world: str, tasks: int, trials: int, loss: float, random: np.random.Generator) -> np.ndarray:
    """Draws a reward for each side, task and trial.

    Each task has its own chance of success. The candidate's mean is lower by `loss`.
    """
    mean = 0.99 if world == "all but perfect" else 0.7
    old = random.beta(mean, 1 - mean, tasks)
    new = old * (1 - loss / mean if world == "spread" else random.random(tasks) >= loss / mean)
    chances = np.repeat(np.concatenate([old, new]), trials)
    return (random.random(len(chances)) < chances).astype(float).reshape(2, tasks, trials)


def suite(world: str, tasks: int, trials: int, loss: float, random: np.random.Generator) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "agent": np.repeat(["old", "new"], tasks * trials),
            "task": np.tile(np.repeat(np.arange(tasks), trials), 2).astype(str),
            "reward": rewards(world, tasks, trials, loss, random).ravel(),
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


def shipped_in_ten_looks(world: str, step: int, suites: int, counted: bool = True) -> float:
    """Returns how often any of ten looks ships a worse candidate, when each look adds `step` tasks.

    For speed, it calls the gate's interval and rule on the tasks' means, and builds no table.
    """
    random = np.random.default_rng(step)
    amounts = Amounts("reward", is_rate=True)
    ships = 0
    for _ in range(suites):
        old, new = rewards(world, 10 * step, 4, JUST_OVER_THE_MARGIN, random).mean(axis=2)
        for look in range(1, 11):
            alpha = alpha_at(look, ALPHA) if counted else ALPHA
            gain = paired_difference((new - old)[: look * step], is_rate=True, least_step=1, alpha=alpha)
            if verdict(gain, 0.05, amounts)[0] == "pass":
                ships += 1
                break
    return ships / suites


def print_ten_looks(suites: int = 2000) -> None:
    for world in WORLDS:
        shares = (
            f"{shipped_in_ten_looks(world, step, suites):.1%} "
            f"({shipped_in_ten_looks(world, step, suites, counted=False):.1%})"
            for step in (30, 100)
        )
        print(f"| Ten looks, {world} |", " | ".join(shares), "|")


if __name__ == "__main__":
    print_ten_looks()
    cases = [(world, JUST_OVER_THE_MARGIN, paired) for paired in (True, False) for world in WORLDS]
    for world, loss, paired in [*cases, ("spread", 0, True)]:
        shares = (f"{shipped(world, tasks, 4, loss, 1000, paired):.1%}" for tasks in (10, 30, 100, 500))
        print(f"| {world}, loss {loss}, {'shared' if paired else 'other'} tasks |", " | ".join(shares), "|")
