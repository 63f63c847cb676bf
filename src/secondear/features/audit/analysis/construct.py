"""Does a good score mean that the task got done?"""

import numpy as np
import polars as pl
from scipy.special import bdtr, bdtrc

from secondear.features.audit.analysis.findings import Construct
from secondear.records.audit import Answer
from secondear.records.estimate import Estimate
from secondear.stats import intervals
from secondear.stats.arrays import TIE, Floats, Indexes, Mask, codes
from secondear.stats.bootstrap import Bootstrap
from secondear.stats.picking import Auc

CEILING = 0.2
_LISTED = 20
_MOST_WEIGHTS = 20_000_000


def without_conversations() -> Construct:
    unavailable = Estimate(reason="it needs a row for each conversation")
    reason = "Whether a good score means success cannot be told from agents' means."
    return Construct(
        construct_validity="unknown",
        construct_reason=reason,
        satisfied_at=None,
        auc=unavailable,
        failed_given_satisfied=unavailable,
        base_failure_rate=unavailable,
    )


def construct(
    rows: pl.DataFrame,
    scores: Floats,
    failed: Mask,
    units: Indexes,
    satisfied_at: float,
    sign: int,
    seed: int,
) -> Construct:
    """Tests whether the conversations that a signal scores well did succeed.

    `scores` has NaN where there is none. `sign` is -1 for a signal on which less is better.
    """
    known = ~np.isnan(scores)
    satisfied = known & (sign * scores >= sign * satisfied_at - TIE)
    given = _share(failed, units, satisfied, "no conversation was scored as satisfied")
    base = _share(failed, units, known, "nothing was scored")
    auc = Estimate(reason="nothing was scored")
    if n := int(known.sum()):
        bootstrap = Bootstrap(codes(units[known]), int(np.clip(_MOST_WEIGHTS // n, 100, 2000)), seed, "task")
        auc = bootstrap(Auc(sign * scores[known], ~failed[known]))[0].estimate(
            n, (0, 1), "every task had the same outcome"
        )
    bad = int((satisfied & failed).sum())
    p_over = None
    p_under = None
    if given.n:
        p_over = float(bdtrc(bad - 1, given.n, CEILING))
        p_under = float(bdtr(bad, given.n, CEILING))
    worst = sorted(np.flatnonzero(satisfied & failed).tolist(), key=lambda row: -sign * scores[row])[:_LISTED]
    listed = rows.select(name for name in ("id", "key", "agent", "task") if name in rows)
    answer, reason = _answer(given, base, auc, p_over, p_under)
    return Construct(
        construct_validity=answer,
        construct_reason=reason,
        satisfied_at=satisfied_at,
        auc=auc,
        failed_given_satisfied=given,
        base_failure_rate=base,
        ceiling_p=p_over,
        pleasant_failures=[listed.row(row, named=True) | {"score": float(scores[row])} for row in worst],
        coverage_by_outcome={
            name: _share(known, units, side, "none")
            for name, side in (("succeeded", ~failed), ("failed", failed))
            if side.any()
        },
    )


def _share(hits: Mask, units: Indexes, among: Mask, if_none: str) -> Estimate:
    if not among.any():
        return Estimate(reason=if_none)
    return intervals.clustered_share(hits[among], units[among])


def _answer(
    given: Estimate, base: Estimate, auc: Estimate, p_over: float | None, p_under: float | None
) -> tuple[Answer, str]:
    if p_over is None or p_under is None:
        return "unknown", f"Whether a good score means success cannot be told: {given.reason}."
    facts = f"Of the conversations that it liked, {given.value:.0%} failed, against {base.value:.0%} of all."
    if p_over < 0.05:
        return "fails", f"A good score does not mean that the task got done. {facts}"
    if p_under < 0.05 and (auc.low or 0) > 0.5:
        return "holds", f"A good score mostly means that the task got done. {facts}"
    return "unknown", f"It is not shown that a good score means success. {facts}"
