"""The corrected gate on seeded synthetic suites. Run with `python -m benchmarks.corrected_gate`."""

import numpy as np

from benchmarks.gate import JUST_OVER_THE_MARGIN, WORLDS, rewards
from secondear.features.gate.analysis.amounts import Amounts
from secondear.features.gate.analysis.intervals import verdict
from secondear.records.estimate import Estimate
from secondear.stats.comparing import ALPHA, Arm, unpaired_difference
from secondear.stats.ppi_difference import CorrectedDifference, RatedSide

SIZES = ((30, 15), (100, 50), (500, 200), (1000, 1000))  # tasks of four trials, and ratings on each side


def ships(gain: Estimate) -> bool:
    return verdict(gain, 0.05, Amounts("", is_rate=True))[0] == "pass"


def rated_side(truth: np.ndarray, judged: np.ndarray, rated: int, random: np.random.Generator) -> RatedSide:
    """`truth` and `judged` have a row for each task and a column for each trial."""
    tasks, trials = truth.shape
    ratings = np.full(truth.size, np.nan)
    drawn = random.choice(truth.size, rated, replace=False)
    ratings[drawn] = truth.ravel()[drawn]
    return RatedSide(
        predictions=judged.ravel().astype(float),
        ratings=ratings,
        chances=np.full(truth.size, rated / truth.size),
        weights=np.full(truth.size, 1 / truth.size),
        units=np.repeat(np.arange(tasks), trials),
        ends=(0, 1),
    )


def flattered_ships(world: str, tasks: int, rated: int, suites: int) -> float:
    """The judge passes the candidate's failures. Near 100% it must also fail the baseline's passes."""
    random = np.random.default_rng(tasks)
    count = 0
    for _ in range(suites):
        old, new = rewards(world, tasks, 4, JUST_OVER_THE_MARGIN, random)
        if world == "all but perfect":
            judged = (old * (random.random(old.shape) > 0.15), np.ones(new.shape))
        else:
            judged = (old, np.maximum(new, random.random(new.shape) < 0.2 / (0.3 + JUST_OVER_THE_MARGIN)))
        sides = [rated_side(*pair, rated, random) for pair in zip((old, new), judged, strict=True)]
        difference = CorrectedDifference(old=sides[0], new=sides[1], is_rate=True, is_paired=True)
        count += ships(difference.estimate(ALPHA))
    return count / suites


def equal_ships(rated: int, suites: int, with_judge: bool) -> float:
    """How often an equal candidate ships on 5,000 tasks, with a judge that is right 95% of the time."""
    random = np.random.default_rng(rated)
    count = 0
    for _ in range(suites):
        truths = rewards("spread", 5000, 1, 0, random)
        old, new = (rated_side(t, abs(t - (random.random(t.shape) < 0.05)), rated, random) for t in truths)
        if with_judge:
            gain = CorrectedDifference(old=old, new=new, is_rate=True, is_paired=True).estimate(ALPHA)
        else:
            first, second = (Arm(s.ratings[s.is_rated], np.zeros(rated, np.intp)) for s in (new, old))
            gain = unpaired_difference(first, second, is_rate=True, least_step=1)
        count += ships(gain)
    return count / suites


if __name__ == "__main__":
    for world in WORLDS:
        print(f"| {world} |", " | ".join(f"{flattered_ships(world, *size, 1000):.1%}" for size in SIZES), "|")
    for name, with_judge in (("With the judge", True), ("People alone", False)):
        shares = (f"{equal_ships(rated, 300, with_judge):.0%}" for rated in (250, 500, 1000, 1500))
        print(f"| {name} |", " | ".join(shares), "|")
