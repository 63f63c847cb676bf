"""What a validation finds. These fields are the keys of `validate --json`."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from secondear.records.estimate import Estimate
from secondear.records.ratings import Scale
from secondear.records.result import Result
from secondear.records.result_tables import TableRows, flattened
from secondear.records.row_counts import RowCounts
from secondear.records.verdict import StandingName, VerdictName
from secondear.records.view import View
from secondear.stats.alt_test import AltTest

_ON_A_SCALE = Estimate(reason="the answers are not categories")


@dataclass(frozen=True, kw_only=True)
class Agreement:
    verdict: StandingName  # in a workspace, the one that stands beside the judge's scores today
    finding: VerdictName  # what these ratings show, by themselves
    reason: str
    next_step: str
    more_items: int | None
    n_items: int  # with the judge's score and a person's
    n_panel_items: int  # with the judge's score and two people's
    coverage: Estimate  # the share of the rated items that the judge scored
    spearman_judge_mean: Estimate
    spearman_judge_others: Estimate
    spearman_person_others: Estimate
    spearman_gap: Estimate
    within_one: Estimate
    bias: Estimate
    sensitivity: Estimate
    specificity: Estimate
    kappa_judge_others: Estimate = _ON_A_SCALE
    kappa_person_others: Estimate = _ON_A_SCALE
    kappa_gap: Estimate = _ON_A_SCALE


@dataclass(frozen=True, kw_only=True)
class Stratum(Agreement):
    attribute: str
    value: str
    failure: str | None  # how the judge is shown to fail here


@dataclass(frozen=True, kw_only=True)
class Disagreement:
    id: str
    judge_score: float
    human_mean: float
    human_scores: dict[str, float]
    judge_reason: str | None


@dataclass(frozen=True, kw_only=True)
class ScoreGrid:
    """Counts of scores in bins, lowest first."""

    judge_bins: list[str]
    human_bins: list[str]
    items: list[list[int]]  # by the judge's bin, then by the bin of the people's mean
    human_ratings: list[int]


@dataclass(frozen=True, kw_only=True)
class Confusion:
    categories: list[str]
    counts: list[list[int]]  # people's answers, by their category and then by the judge's for that item


@dataclass(frozen=True, kw_only=True)
class JudgeValidation(Agreement):
    judge: str | None  # None where only people rated
    dimension: str
    human_dimension: str
    fingerprint: str | None
    look: int  # each later look at a growing set of ratings needs stronger evidence
    scale: Scale | None  # None for categories, as is the grid
    languages: tuple[str, ...] | None
    spearman_human_pairwise: Estimate
    alpha_humans: Estimate
    alpha_judge: Estimate
    kappa: Estimate
    weighted_kappa: Estimate
    gwet_ac2: Estimate
    exact_agreement: Estimate
    within_one_constant: Estimate
    within_one_person: Estimate
    alt_test: AltTest | None
    strata: list[Stratum]
    warnings: list[str]
    disagreements: list[Disagreement]
    grid: ScoreGrid | None
    answer: Literal["scale", "category"] = "scale"
    confusion: Confusion | None = None


@dataclass(frozen=True, kw_only=True)
class Rater:
    rater: str
    dimension: str
    n_items: int
    severity: Estimate  # their rating minus the others' mean: below 0 is harsh
    agreement: Estimate  # their rank correlation with the others' mean


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The first judge's figure minus the second's, on the items that both scored."""

    dimension: str
    judges: tuple[str, str]
    n_items: int
    spearman_judge_mean: Estimate
    spearman_gap: Estimate
    within_one: Estimate
    better: str | None  # the one that is shown to rank better


@dataclass(frozen=True, kw_only=True)
class AnswerPair:
    id: str
    key: str
    your_answer: str
    your_note: str | None
    blind: bool
    judge_answer: str
    judge_reason: str | None


@dataclass(frozen=True, kw_only=True)
class OnePerson:
    """A judge against one person's answers, where there is no panel yet."""

    judge: str
    dimension: str
    sentence: str
    n_items: int
    n_agreed: int
    n_not_blind: int  # answers from a call's page
    n_unanswered: int  # rated and put to the judge, which gave no score
    agreement: Estimate
    within_one: Estimate | None  # on a scale of few points
    fails_caught: Estimate | None  # on pass/fail, as is the next
    passes_failed: Estimate | None
    caveats: list[str]
    disagreements: list[AnswerPair]  # all of them, the largest first
    to_be_trusted: str


@dataclass(frozen=True, kw_only=True)
class ValidationResult(Result):
    VIEW: ClassVar[View] = View("validation", "validation.html", "views.wording")

    one_person: list[OnePerson] = field(default_factory=list)
    results: list[JudgeValidation]
    raters: list[Rater]
    comparisons: list[Comparison]
    warnings: list[str]
    resamples: int
    gap_margin: float
    most_bias_share: float
    rows: RowCounts = field(default_factory=RowCounts)
    on_a_selection: bool = False  # the results cover only some of the workspace's conversations
    stored: bool = False  # the verdicts now stand beside these judges' scores in the workspace

    def _table_rows(self) -> dict[str, TableRows]:
        tables = super()._table_rows()
        # What a verdict is about goes first, since a notebook shows only the first columns.
        rows = [{"judge": r.judge, "dimension": r.dimension} | flattened(r) for r in self.results]
        return tables | {"results": replace(tables["results"], read=lambda: rows)}
