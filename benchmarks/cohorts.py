"""The cohort search's error rates on seeded synthetic traffic."""

from collections.abc import Callable
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from secondear.features.cohorts.analysis.findings import Finding
from secondear.features.cohorts.cohorts import search
from secondear.records.observations import Observations
from secondear.workspace import Workspace

LEVELS = {
    "product": 10,
    "region": 10,
    "shop": 100,
    "plan": 3,
    "line": 2,
    "device": 5,
    "queue": 20,
    "language": 4,
}
PLANTED = {"one attribute": {"shop": "shop7"}, "two attributes": {"product": "product3", "region": "region5"}}


def traffic(rows: int, random: np.random.Generator) -> pl.DataFrame:
    return pl.DataFrame(
        {
            name: pl.Series([f"{name}{level}" for level in range(levels)]).gather(
                random.integers(levels, size=rows)
            )
            for name, levels in LEVELS.items()
        }
    )


def planted(cohort: dict[str, str], random: np.random.Generator, rows: int = 50_000) -> pl.DataFrame:
    frame = traffic(rows, random)
    inside = frame.select(pl.all_horizontal(pl.col(name) == value for name, value in cohort.items()))
    return frame.with_columns(failed=1.0 * (random.random(rows) < np.where(inside.to_series(), 0.15, 0.05)))


def _independent(draw: Callable[[np.random.Generator, int], np.ndarray]) -> Callable[..., pl.DataFrame]:
    return lambda random, rows: traffic(rows, random).with_columns(failed=1.0 * draw(random, rows))


def _repeated(unit: str, share: float, own_attributes: list[str]) -> Callable[..., pl.DataFrame]:
    """A few units make most of the calls, and a few fail most of the time."""

    def draw(random: np.random.Generator, rows: int) -> pl.DataFrame:
        count = int(rows * share)
        owner = random.choice(count, rows, p=random.dirichlet(np.full(count, 0.5)))
        frame = traffic(rows, random).with_columns(traffic(count, random).select(own_attributes)[owner])
        failed = random.random(rows) < random.beta(0.1, 1.9, count)[owner]
        return frame.with_columns(pl.Series(unit, owner).cast(pl.String), failed=1.0 * failed)

    return draw


NOTHING = {
    "a rate of 5%": _independent(lambda random, rows: random.random(rows) < 0.05),
    "a rate of 0.1%": _independent(lambda random, rows: random.random(rows) < 0.001),
    "skewed counts": _independent(lambda random, rows: random.negative_binomial(0.1, 0.1, rows)),
    "durations with a long tail": _independent(lambda random, rows: random.lognormal(0, 2, rows)),
    "repeat callers": _repeated("user", 0.1, ["region", "plan", "language", "shop"]),
    "repeated tasks": _repeated("task", 0.005, ["product", "queue"]),
}


def found_in(frame: pl.DataFrame) -> list[Finding]:
    with TemporaryDirectory() as folder:
        return search(Observations(frame=frame), Workspace(folder), ["failed"])[0].findings


def errors(trials: int = 400) -> None:
    random = np.random.default_rng(0)
    for name, cohort in PLANTED.items():
        hits = sum(
            [one.cohort for one in found_in(planted(cohort, random))] == [cohort] for _ in range(trials)
        )
        print(f"Planted in {name}: first and alone in {hits} of {trials}", flush=True)
    for name, draw in NOTHING.items():
        alarms = sum(bool(found_in(draw(random, 50_000))) for _ in range(trials))
        print(f"Nothing planted, {name}: a finding in {alarms} of {trials}", flush=True)


if __name__ == "__main__":
    errors()
