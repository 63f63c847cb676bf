"""False alerts and delays, over synthetic months."""

import tempfile

import numpy as np
import polars as pl
from scipy.special import expit, logit

from secondear.features.cohorts.cohorts import search
from secondear.features.monitor.analysis import scheduled
from secondear.records.observations import Observations
from secondear.records.settings import Monitor
from secondear.stats import cusum
from secondear.stats.cusum import Cusum
from secondear.workspace import Workspace

RATES = (0.05, 0.05, 0.002, 0.01, 0.02, 0.1, 0.2, 0.5)  # and two metrics that are not rates
COHORT_SHARES = (1, 0.3, 0.1)
STREAMS = (len(RATES) + 2) * len(COHORT_SHARES)
BASELINE = 10_000
NEVER = 1e-300
ALLOWED = (1 - scheduled.SEARCH_SHARE) * Monitor().false_alerts_a_month / STREAMS


def until_alarm(test: Cusum, values: np.ndarray, day: int, allowed: float) -> int | None:
    done = 0
    while done < len(values):
        done += test.take(values[done:], f"{day:03}", allowed)
        if test.alarmed:
            return done
    return None


def day_of(count: int, spread: float, random: np.random.Generator, rates=RATES) -> np.ndarray:
    """Metrics by conversations. Each metric's log odds move by `spread` from day to day."""
    shifts = random.normal(0, spread, (len(rates) + 2, 1))
    failures = random.random((len(rates), count)) < expit(logit(np.array(rates))[:, None] + shifts[2:])
    others = [random.lognormal(shifts[0] / 2, 1, count), random.poisson(0.3 * np.exp(shifts[1]), count)]
    return np.vstack([failures, *others]).astype(float)


def has_false_alert(daily: int, spread: float, seed: int, baseline_days: int = 0) -> bool:
    """In the month after the baseline."""
    random, tests = np.random.default_rng(seed), [Cusum() for _ in range(STREAMS)]
    before = baseline_days or max(1, BASELINE // daily)
    for day in range(before + 30):
        values = day_of(daily, spread, random)
        own = (row[: round(share * daily)] for share in COHORT_SHARES for row in values)
        allowed = ALLOWED if day >= before else NEVER
        if any(until_alarm(test, row, day, allowed) for test, row in zip(tests, own, strict=True)):
            return True
    return False


def delay(daily: int, spread: float, seed: int, baseline_days: int = 0) -> float:
    """NaN if a week goes by."""
    random, test = np.random.default_rng(seed), Cusum()
    before = baseline_days or max(1, BASELINE // daily)
    for day in range(before):
        until_alarm(test, day_of(daily, spread, random, [0.05])[0], day, NEVER)
    for day in range(7):
        if count := until_alarm(test, day_of(daily, spread, random, [0.15])[0], before + day, ALLOWED):
            return day * daily + count
    return np.nan


def search_has_false_alert(daily: int, seed: int, space: Workspace) -> bool:
    random = np.random.default_rng(seed)
    count = 37 * daily
    columns = {f"fail_{n}": row for n, row in enumerate(day_of(count, 0, random))}
    columns |= {f"kind_{n}": random.integers(n, size=count).astype(str) for n in (2, 3, 5, 8, 12)}
    frame = pl.DataFrame(columns)
    weeks = (Observations(frame=frame[day * daily : (day + 7) * daily]) for day in range(30))
    names = [name for name in frame.columns if name.startswith("fail")]
    return any(
        scheduled.broken_cohorts(search(week, space, names)[0].findings, Monitor().false_alerts_a_month)
        for week in weeks
    )


def main(months: int = 200) -> None:
    worlds = [
        (1000, 0, 10),
        (10_000, 0, 1),
        (1000, 0.1, 10),
        (1000, 0.2, 10),
        (10_000, 0.2, 1),
        (10_000, 0.2, 14),
    ]
    for daily, spread, days in worlds:
        false = sum(has_false_alert(daily, spread, seed, days) for seed in range(months))
        delays = np.array([delay(daily, spread, seed, days) for seed in range(1000)])
        allowance, cusum._DAY_SPREADS = cusum._DAY_SPREADS, 0
        unallowed = (
            sum(has_false_alert(daily, spread, seed, days) for seed in range(months)) if spread else "-"
        )
        cusum._DAY_SPREADS = allowance
        print(
            f"| {daily:,} | {spread} | {days} | {false} of {months} | {unallowed} | {np.nanmean(delays):.0f} "
            f"± {2 * np.nanstd(delays) / np.sqrt(len(delays)):.0f} | {np.isnan(delays).mean():.1%} |",
            flush=True,
        )
    with tempfile.TemporaryDirectory() as folder:
        false = sum(search_has_false_alert(1000, seed, Workspace(folder)) for seed in range(months // 2))
    print(f"Daily cohort searches: {false} of {months // 2} months")


if __name__ == "__main__":
    main()
