"""`cohorts` on a synthetic CSV with 8 attributes and 154 values, beside pysubgroup."""

from pathlib import Path

import numpy as np

from benchmarks.cohorts import PLANTED, planted
from benchmarks.processes import PEER_SCRIPTS, SECONDEAR, cost_of, peer


def measure(times: int, folder: Path) -> None:
    rows = 500_000 * times
    planted(PLANTED["two attributes"], np.random.default_rng(0), rows).write_csv(folder / "rows.csv")
    job = f"{rows:,} rows to search"
    cost_of(SECONDEAR, "cohorts", "rows.csv", "--metric=failed", cwd=folder).show(job, "`cohorts`")
    peer("python", PEER_SCRIPTS / "subgroups.py", "rows.csv", cwd=folder).show(job, "pysubgroup")
