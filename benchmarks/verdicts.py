"""How often verdicts and corrected averages are right, on seeded synthetic panels.

Run with `python -m benchmarks.verdicts [--trials N] [--only-looks]`.
"""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np

from benchmarks.panels import World, as_ratings, sheet, tuned
from secondear.features.validation.analysis.calibration import fit
from secondear.features.validation.analysis.corrected import corrected_means
from secondear.features.validation.analysis.questions import Pairing, Questions, with_calibrated
from secondear.features.validation.analysis.resampling import Resampling
from secondear.features.validation.analysis.ruling import rule
from secondear.records.ratings import Scale
from secondear.records.settings import Validation
from secondear.stats.intervals import wilson

AGREEMENT = 0.72
SIZES = (30, 60, 100, 209, 400)
LOOKS = range(30, 301, 30)  # the items that have been rated by each look


def verdicts(world: World, items: int, trials: int, calibrated: bool = False) -> Counter[str]:
    random, found = np.random.default_rng(items), Counter()
    resampling = Resampling(resamples=2000, seed=0, cluster=None)
    for _ in range(trials):
        ratings = as_ratings(sheet(*world.draw(items, random)))
        [question] = Questions(ratings, Pairing()).all
        if calibrated:
            question = with_calibrated(question, fit([question], ratings, resampling, 30)[0], ratings.keys)
        found[rule(resampling.evidence(question, question.judges[-1]), Validation()).verdict] += 1
    return found


def trusted_over_looks(world: World, trials: int) -> Counter[str]:
    """Counts the judges that are trusted at the first look, and at any, with and without counting looks."""
    random = np.random.default_rng(0)
    resampling = Resampling(resamples=1000, seed=0, cluster=None)
    trusted = Counter()
    for _ in range(trials):
        people, judge = world.draw(LOOKS[-1], random)
        ways = set()
        for look, items in enumerate(LOOKS, 1):
            [question] = Questions(as_ratings(sheet(people[:, :items], judge[:items])), Pairing()).all
            evidence = resampling.evidence(question, question.judges[0])
            if rule(evidence, Validation()).verdict == "trusted":
                ways.add("not counted")
            if rule(evidence, Validation(), look).verdict == "trusted":
                ways.update(["counted", "first"] if look == 1 else ["counted"])
                break
        trusted.update(ways)
    return trusted


def print_looks(trials: int) -> None:
    print(f"Share trusted at the first look, and at any of {len(LOOKS)}: counted, and not counted")
    for name, gap in (("Worse by 0.101", -0.101), ("Equal", 0)):
        trusted = trusted_over_looks(tuned(World(), AGREEMENT, gap), trials)
        shares = (percent(trusted[way], trials) for way in ("first", "counted", "not counted"))
        print(f"| {name} | {' | '.join(shares)} |", flush=True)


def coverage(world: World, rated: int, trials: int, judged: int = 2000) -> tuple[float, float]:
    """The share of corrected intervals that hold the true mean, and their width beside people's alone."""
    random, hits, widths = np.random.default_rng(rated), 0, []
    truth = world.draw(1_000_000, random)[0].mean()
    pairing = Pairing(scales={None: Scale(0, 1) if world.pass_fail else Scale(1, 5)})
    for _ in range(trials):
        people, judge = world.draw(judged, random)
        people[:, rated:] = np.nan
        ratings = as_ratings(sheet(people, judge))
        [found] = corrected_means(Questions(ratings, pairing).all, ratings, (), None)
        hits += found.corrected.low <= truth <= found.corrected.high
        widths.append(
            (found.corrected.high - found.corrected.low) / (found.humans_only.high - found.humans_only.low)
        )
    return hits / trials, float(np.mean(widths))


def percent(count: float, trials: int) -> str:
    low, high = wilson(count / trials, trials)
    return f"{count / trials:.1%} ({low:.0%} to {high:.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--only-looks", action="store_true")
    arguments = parser.parse_args()
    trials = arguments.trials
    print_looks(trials)
    if arguments.only_looks:
        return
    print(f"Share trusted, at {SIZES} items")
    for name, world, agreement, gap in (
        ("Worse by 0.12, 3 raters", World(), AGREEMENT, -0.12),
        ("Worse by 0.12, 2 raters", World(raters=2), AGREEMENT, -0.12),
        ("Worse by 0.12, raters 2 points apart in severity", World(severity=2), AGREEMENT, -0.12),
        ("Worse by 0.12, pass/fail", World(pass_fail=True), AGREEMENT, -0.12),
        ("Equal, 3 raters", World(), AGREEMENT, 0),
        ("Equal, 2 raters", World(raters=2), AGREEMENT, 0),
        ("Equal, 3 raters who agree at 0.5", World(), 0.5, 0),
        ("Equal, pass/fail", World(pass_fail=True), AGREEMENT, 0),
    ):
        shares = (
            verdicts(tuned(world, agreement, gap), items, trials)["trusted"] / trials for items in SIZES
        )
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)
    low = tuned(World(judge_offset=-1), AGREEMENT, 0)
    print(f"One point low, 209 items: {verdicts(low, 209, trials)}")
    print(f"The same, calibrated: {verdicts(low, 209, trials, calibrated=True)}")
    print("Coverage of the corrected mean, and its width beside people's alone, at 30, 60 and 200 ratings")
    skewed = World(raters=1, centre=4.8, judge_offset=0.4)
    for name, world in (
        ("Skewed", skewed),
        ("Very skewed", replace(skewed, centre=5.8)),
        ("Skewed, a useless judge", replace(skewed, judge_noise=20)),
        ("Pass/fail, 92% pass", replace(skewed, pass_fail=True)),
    ):
        cells = (coverage(world, rated, trials) for rated in (30, 60, 200))
        print(f"| {name} | {' | '.join(f'{hit:.1%}, {width:.2f}' for hit, width in cells)} |", flush=True)


if __name__ == "__main__":
    main()
