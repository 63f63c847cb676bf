"""How often `step-down` names one of many judges that are all too poor, on seeded synthetic panels.

Run with `python -m benchmarks.step_down [TRIALS]`.
"""

import sys
from collections import Counter

import numpy as np

from benchmarks.panels import World, as_ratings, sheet, tuned
from benchmarks.verdicts import AGREEMENT, percent
from secondear.features.step_down.analysis import look_among
from secondear.features.validation.analysis.questions import Pairing, Questions
from secondear.features.validation.analysis.resampling import Resampling
from secondear.features.validation.analysis.ruling import rule
from secondear.records.settings import Validation

JUDGES = 10
ITEMS = 100


def named(world: World, trials: int) -> Counter[str]:
    """Counts the trials in which any judge passes, with and without the allowance."""
    random = np.random.default_rng(0)
    resampling = Resampling(resamples=500, seed=0, cluster=None)
    counts = Counter()
    for _ in range(trials):
        quality = world.centre + random.normal(size=ITEMS)
        people = (quality + world.noise * random.normal(size=(world.raters, ITEMS))).round().clip(1, 5)
        judges = (quality + world.judge_noise * random.normal(size=(JUDGES, ITEMS))).round().clip(1, 5)
        ways = set()
        for judge in judges:
            [question] = Questions(as_ratings(sheet(people, judge)), Pairing()).all
            evidence = resampling.evidence(question, question.judges[0])
            if rule(evidence, Validation()).verdict == "trusted":
                ways.add("without")
                if rule(evidence, Validation(), look_among(JUDGES, 1)).verdict == "trusted":
                    ways.add("with")
        counts.update(ways)
    return counts


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 200
    counts = named(tuned(World(), AGREEMENT, -0.101), trials)
    for way in ("with", "without"):
        print(f"A poor judge is named, {way} the allowance: {percent(counts[way], trials)}")
