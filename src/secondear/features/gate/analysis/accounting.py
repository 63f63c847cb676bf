"""What became of each row, and whether too many are unexplained for a candidate to ship."""

from collections.abc import Sequence

import polars as pl

from secondear.features.gate.analysis.arms import KIND_ON_ONE_SIDE, MOST_UNEXPLAINED, NO_TASK, Arms
from secondear.records.row_counts import RowCounts

NO_SIDE = "no clear agent, date or other value to tell its side"
_LIMIT = MOST_UNEXPLAINED + 1e-9  # exactly a tenth is allowed
_FIX = "Supply what is missing, or narrow the gate with --where."


def counted(arms: Arms, left_out: Sequence[pl.Series]) -> RowCounts:
    """Counts the rows, given each rule's reasons for leaving them out. A row is used if any rule uses it."""
    counts = arms.data.rows
    is_unused = pl.repeat(True, arms.data.frame.height, eager=True)
    for reasons in left_out:
        is_unused &= reasons.is_not_null()
    if not left_out:
        return counts.without(counts.used, "no rule to compare it on")
    for reason, count in sorted(left_out[0].filter(is_unused).value_counts().rows()):
        counts = counts.without(count, reason)
    return counts


def shortfall(arms: Arms, rows: pl.DataFrame) -> str | None:
    """Says why these rows, from `Arms.rows_for`, cannot carry a ship, if they cannot."""
    return (
        _unexplained(arms, rows.filter(side=True), rows.filter(side=False), "candidate")
        or _unexplained(arms, rows.filter(side=False), rows.filter(side=True), "baseline")
        or _lacking_tasks(arms, rows)
        or _scored_less(rows)
    )


def _unexplained(arms: Arms, rows: pl.DataFrame, other_side: pl.DataFrame, side: str) -> str | None:
    """Says so if over a tenth of one side's rows are lost for a cause that could hide a loss."""
    gaps = rows.filter("is_gap")
    known = rows.filter("is_known")
    if not (asked := gaps.height + known.height):
        return None
    causes: dict[str, int] = dict(gaps["left_out"].value_counts().rows())
    causes[KIND_ON_ONE_SIDE] = int((known["left_out"] == KIND_ON_ONE_SIDE).sum())
    compared = known.filter(pl.col("left_out").ne_missing(KIND_ON_ONE_SIDE))
    if arms.is_one_suite:
        causes[NO_TASK] = int((~compared["has_task"]).sum())
    # Where failing leaves an attribute blank, holding its mix fixed would hide the failures.
    excess = _blank_share(arms, compared) - _blank_share(arms, other_side.filter("is_known"))
    if excess > 0:
        causes[f"no {' or '.join(arms.mix)}, beyond the other side's share"] = round(excess * compared.height)
    explained = max(0, 1 - sum(causes.values()) / asked)
    # A row that cannot be placed may belong to either side, so it counts against each.
    unplaced = {NO_SIDE: arms.data.left_out.get(NO_SIDE, 0), "could not be read": arms.data.unreadable}
    explained *= rows.height / (rows.height + sum(unplaced.values()))
    if 1 - explained <= _LIMIT:
        return None
    listed = "; ".join(f"{cause}: {count:,}" for cause, count in (causes | unplaced).items() if count)
    return (
        f"Only {min(explained, 0.89):.0%} of the {side} has a value that can be compared, and the rest may "
        f"differ ({listed}). {_FIX}"
    )


def _blank_share(arms: Arms, rows: pl.DataFrame) -> float:
    """Returns the share of rows that lack an attribute whose mix is held fixed."""
    if not arms.mix or rows.is_empty():
        return 0.0
    return int(rows["lacks_mix"].sum()) / rows.height


def _lacking_tasks(arms: Arms, rows: pl.DataFrame) -> str | None:
    if not arms.is_one_suite:
        return None
    tasks = rows.filter("has_task", ~pl.col("is_gap"))
    expected = set(tasks.filter(side=False)["unit"])
    lacking = expected - set(tasks.filter(side=True)["unit"])
    if len(lacking) <= _LIMIT * len(expected):
        return None
    example = min(lacking).rpartition("\x1f")[2]
    return (
        f"The candidate lacks {len(lacking):,} of the baseline's {len(expected):,} tasks, such as "
        f'"{example}", and may do worse on them. Run those tasks too, or narrow the gate with --where.'
    )


def _scored_less(rows: pl.DataFrame) -> str | None:
    """A sample may be scored, but a candidate that was scored far less often was not sampled alike."""
    old, new = (rows.filter(side=side)["is_known"].to_numpy().mean() for side in (False, True))
    if old - new <= _LIMIT:
        return None
    return (
        f"Only {new:.0%} of the candidate has a value, against {old:.0%} of the baseline, and the rest may "
        f"differ. {_FIX}"
    )
