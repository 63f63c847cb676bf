"""Descriptions of rows, by which an earlier look at the same data is recognised."""

from collections import Counter
from collections.abc import Iterable
from math import gcd

import polars as pl

from secondear.features.gate.analysis.arms import Arms
from secondear.records.observations import STATED_ID

_ROW_IDENTITY = (STATED_ID, "agent", "domain", "task", "user", "started_at")


def row_identities(arms: Arms, rows: pl.DataFrame) -> pl.Series:
    """Describes each row. Another build's rows differ in their ids or their values."""
    frame = arms.data.frame
    parts = [rows["side"], rows["value"].round(9), *(frame[n] for n in _ROW_IDENTITY if n in frame)]
    texts = (part.cast(pl.String).fill_null("") for part in parts)
    identities = pl.select(pl.concat_str(*texts, separator="\x1f", ignore_nulls=True)).to_series()
    return identities.str.to_lowercase()


def known_identities(arms: Arms, rows: pl.DataFrame) -> Iterable[str]:
    """Describes each row that has a value."""
    counts = Counter(row_identities(arms, rows).filter(rows["is_known"]).to_list())
    # Copying every trial of every task leaves the tasks' means as they were, so it is no new look.
    copies = gcd(*set(counts.values())) if rows["has_task"].all() else 1
    return (identity for identity, count in counts.items() for _ in range(count // copies))
