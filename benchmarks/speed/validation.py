"""`validate` on synthetic panels, beside scipy's bootstrap."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.panels import World, sheet
from benchmarks.processes import SECONDEAR, baseline, cost_of


def measure(times: int, folder: Path) -> None:
    random = np.random.default_rng(0)
    items = 209 * times
    panels = write_panels(folder / "a.csv", items, random)
    np.save(folder / "panels.npy", [[judge, *people] for people, judge in panels])
    job = f"{items:,} items, 8 dimensions, 10,000 resamples"
    cost_of(SECONDEAR, "validate", "a.csv", "--resamples=10000", "--json", cwd=folder).show(job, "`validate`")
    baseline("scipy_bootstrap.py", "panels.npy", cwd=folder).show(job, "scipy's bootstrap")
    crowd(25_000 * times, random).write_csv(folder / "b.csv")
    job = f"{100_000 * times:,} ratings by 3,000 raters"
    cost_of(SECONDEAR, "validate", "b.csv", "--json", cwd=folder).show(job, "`validate`")


def write_panels(path: Path, items: int, random: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Writes eight dimensions' ratings, and returns the people's and the judge's on each."""
    panels = [World().draw(items, random) for _ in range(8)]
    pl.concat(sheet(*panel, f"d{number}") for number, panel in enumerate(panels)).write_csv(path)
    return panels


def crowd(items: int, random: np.random.Generator) -> pl.DataFrame:
    """The slowest layout: many raters, and a judge whose scores are not rounded."""
    people, judge = World().draw(items, random)
    rows = sheet(people, (judge + random.normal(size=len(judge)) / 3).clip(1, 5))
    names = pl.format("{}-{}", "rater", pl.Series(random.integers(1000, size=rows.height)))
    return rows.with_columns(rater=pl.when(kind="human").then(names).otherwise("rater"))
