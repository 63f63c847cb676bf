"""Choosing among judges without being fooled by the luckiest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from secondear.records.conversation import Failure
from secondear.records.estimate import Estimate
from secondear.records.result import Result
from secondear.records.row_counts import RowCounts
from secondear.records.verdict import StandingName
from secondear.records.view import View
from secondear.stats.looks import alpha_at


@dataclass(frozen=True, kw_only=True)
class Candidate:
    judge: str
    verdict: StandingName  # the one that stands in the workspace
    holds: bool  # it is trusted even after allowing for the number tried
    reason: str
    gap: Estimate  # its agreement with people, less a person's
    usd_per_1000: float | None  # what a provider charges; None where the price is unknown
    priced_calls: int  # how many calls that is the mean of
    learned_from: int  # rated conversations that are left out of its verdict


@dataclass(frozen=True, kw_only=True)
class DimensionChoice:
    dimension: str
    tried: int  # with the judges that were validated on it earlier
    cheapest: str | None
    candidates: list[Candidate]  # cheapest first, and unknown prices last


@dataclass(frozen=True, kw_only=True)
class StepDownResult(Result):
    VIEW: ClassVar[View] = View("step_down", "step_down.html")

    dimensions: list[DimensionChoice]
    cost_usd: float | None  # of this command
    rows: RowCounts
    warnings: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)


def look_among(tried: int, look: int) -> int:
    """Returns the first look that is strict enough to share this look's error among `tried` judges.

    This is Bonferroni's correction, rounded to the safe side, in the terms that a verdict is ruled in.
    """
    stricter = look
    while alpha_at(stricter, 1) > alpha_at(look, 1) / tried:
        stricter += 1
    return stricter


def choose(dimension: str, tried: int, candidates: Sequence[Candidate]) -> DimensionChoice:
    """Names the cheapest that holds. One of unknown price is named only if no other holds."""
    ordered = sorted(candidates, key=_by_price_then_agreement)
    holding = [candidate for candidate in ordered if candidate.holds]
    cheapest = None
    if len(holding) == 1 or (holding and holding[0].usd_per_1000 is not None):
        cheapest = holding[0].judge
    return DimensionChoice(dimension=dimension, tried=tried, cheapest=cheapest, candidates=ordered)


def _by_price_then_agreement(candidate: Candidate) -> tuple[float, float]:
    usd_per_1000 = math.inf if candidate.usd_per_1000 is None else candidate.usd_per_1000
    return usd_per_1000, -(candidate.gap.value or 0)
