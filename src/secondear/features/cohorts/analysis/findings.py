"""What a search finds. These fields are the keys of `cohorts --json`."""

from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias

from secondear.records.cohort import Cohort
from secondear.records.estimate import Estimate
from secondear.records.result import Result
from secondear.records.row_counts import RowCounts
from secondear.records.view import View

Example: TypeAlias = dict[str, str | float | None]


@dataclass(frozen=True, kw_only=True)
class Effect:
    metric: str
    n: int
    ratio: Estimate
    difference: Estimate
    mean: float
    reference_mean: float
    reference_n: int
    is_rate: bool
    excess: float  # the cohort's total, less what it would be at the reference's mean
    q: float  # the p-value, adjusted for all that was tested
    worse: bool | None  # if it is known which way is better
    verdict: str | None = None  # of a judge's metric


@dataclass(frozen=True, kw_only=True)
class Finding(Effect):
    cohort: dict[str, str]
    sentence: str
    selection: Cohort | None  # none if it rests on an attribute that was derived for this search
    related: list[Effect] = field(default_factory=list)  # other metrics that move in this cohort
    warnings: list[str] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    reference_examples: list[Example] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class CohortsResult(Result):
    VIEW: ClassVar[View] = View("cohorts", "cohorts.html")

    findings: list[Finding]
    conversations: int
    tested: int
    metrics: list[str]
    attributes: list[str]
    baseline: str | None
    warnings: list[str]
    saved: Cohort | None = None
    rows: RowCounts = field(default_factory=RowCounts)
