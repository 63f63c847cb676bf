"""Scoring the rated conversations with several judges, to find the cheapest that is trusted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from statistics import fmean

from secondear.features.run.run import run
from secondear.features.step_down.analysis import Candidate, StepDownResult, choose, look_among
from secondear.features.step_down.contenders import contenders, rated_dimensions
from secondear.features.validation.analysis.category_validation import category_result
from secondear.features.validation.analysis.findings import JudgeValidation
from secondear.features.validation.analysis.resampling import Resampling
from secondear.features.validation.analysis.ruling import rule
from secondear.features.validation.analysis.validation import Validator
from secondear.features.validation.rating_sources import Rated, cluster_of, load
from secondear.features.validation.validate import validate
from secondear.pipeline.stored_trust import stored_trust
from secondear.records.errors import InputError
from secondear.records.estimate import Estimate
from secondear.records.labels import LEARNED_FROM
from secondear.records.progress import OnProgress, quietly
from secondear.records.recipe import Presentation
from secondear.records.row_counts import RowCounts
from secondear.records.score import Source
from secondear.records.scored import ScoredConversation
from secondear.records.spending import Confirm
from secondear.scorers.registry import judge_kind
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, as_paths

_NO_SCORES = "It scored no rated conversation that it had not learned from. Have people rate new ones."
_MAY_BE_LUCK = "With {tried} judges tried, this pass could be luck. More ratings would settle it."


@dataclass
class _JudgeTally:
    """What one judge did on the rated conversations."""

    costs_usd: list[float | None] = field(default_factory=list)
    learned_from: int = 0
    usable: Counter[str] = field(default_factory=Counter)  # by dimension


def step_down(
    *,
    judge: Sequence[str] | str = (),
    rubric: PathLike | None = None,
    presentation: Presentation = "timeline",
    cluster: str | None = None,
    seed: int = 0,
    concurrency: int | None = None,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    workspace: PathLike | None = None,
    on_progress: OnProgress = quietly,
) -> StepDownResult:
    """Names the cheapest trusted judge of each dimension, among `judge` and the workspace's small judges.

    Each judge's verdict is stored, as `validate` stores it. Stored replies are not paid for again.
    """
    space = Workspace(workspace)
    keys = space.require_rated()
    rubrics = as_paths([rubric]) if rubric else []
    dimensions = rated_dimensions(space, rubrics)
    judges, warnings = contenders(space, as_list(judge), dimensions)
    has_models = any(judge_kind(name, space.judges_folder) == "model" for name in judges)
    if has_models and not rubrics:
        raise InputError("Add --rubric NAME or FILE, the rubric that people rated, for the models to answer.")
    scoring = run(
        judge=judges,
        rubric=rubrics if has_models else (),
        presentation=presentation,
        rated=True,
        concurrency=concurrency,
        max_cost=max_cost,
        confirm=confirm,
        workspace=space.folder,
        on_progress=on_progress,
    )
    sources = [s for s in scoring.summary.judges if dimensions & {metric.name for metric in s.metrics}]
    tallies = _tallies(space.scored(keys, [source.fingerprint for source in sources]))
    names = [source.name for source in sources if dimensions & tallies[source.name].usable.keys()]
    results: dict[tuple[str | None, str], JudgeValidation] = {}
    rows = RowCounts()
    if names:
        validation = validate(
            judge=names, cluster=cluster, seed=seed, workspace=space.folder, on_progress=on_progress
        )
        results = {(result.judge, result.dimension): result for result in validation.results}
        rows = validation.rows
        warnings += validation.warnings
    trust = stored_trust(space, space.selection(()))

    @cache
    def rated() -> Rated:
        return load([], [cluster] if cluster else [], judge=names, workspace=space.folder)

    choices = []
    for dimension in sorted(dimensions):
        asked = [source for source in sources if dimension in (metric.name for metric in source.metrics)]
        if not asked:
            warnings.append(f"None of these judges answers {dimension}.")
            continue
        earlier = {v.fingerprint for v in trust.verdicts.newest_first if v.human_dimension == dimension}
        tried = len(earlier | {source.fingerprint for source in asked})
        candidates = []
        for source in asked:
            result = results.get((source.name, dimension))
            doubt = trust.audit_failure({source.fingerprint}, dimension)
            is_trusted = result is not None and result.verdict == "trusted"
            if (
                is_trusted
                and not doubt
                and not _holds(rated(), results[source.name, dimension], tried, seed, cluster)
            ):
                doubt = _MAY_BE_LUCK.format(tried=tried)
            is_model = source.name in scoring.bills
            candidates.append(_candidate(source, result, doubt, tallies[source.name], is_model))
        choices.append(choose(dimension, tried, candidates))
    costs = [bill.this_run.cost_usd for bill in scoring.bills.values() if bill.requests]
    return StepDownResult(
        dimensions=choices,
        cost_usd=None if None in costs else sum(cost for cost in costs if cost is not None),
        rows=rows,
        warnings=warnings,
        failed=scoring.failed,
    )


def _tallies(conversations: Iterable[ScoredConversation]) -> dict[str, _JudgeTally]:
    tallies: dict[str, _JudgeTally] = defaultdict(_JudgeTally)
    for scored in conversations:
        for judgement in scored.judgements:
            if judgement.repeat or judgement.failed:
                continue
            tally = tallies[judgement.source.name]
            tally.costs_usd.append(judgement.details.get("cost_usd"))
            if judgement.details.get(LEARNED_FROM):
                tally.learned_from += 1
            else:
                tally.usable.update(score.metric for score in judgement.scores if score.status == "scored")
    return tallies


def _holds(rated: Rated, result: JudgeValidation, tried: int, seed: int, cluster: str | None) -> bool:
    """Rules on a trusted judge again, with its share of the error that all those tried may make."""
    look = look_among(tried, result.look)
    limits = rated.workspace.settings.validation
    resampling = Resampling.of(rated.ratings, None, seed, cluster_of(rated.ratings, cluster))
    wanted = (result.judge, result.dimension)
    for question in rated.questions:
        for judged in question.judges:
            if (judged.judge, judged.dimension) == wanted:
                return rule(resampling.evidence(question, judged), limits, look).verdict == "trusted"
    validator = Validator(
        ratings=rated.ratings, limits=limits, resampling=resampling, look_of=lambda *_: look
    )
    return any(
        category_result(validator, question).finding == "trusted"
        for question in rated.categories.all
        if (question.judge, question.dimension) == wanted
    )


def _candidate(
    source: Source, result: JudgeValidation | None, doubt: str | None, tally: _JudgeTally, is_model: bool
) -> Candidate:
    costs_usd = [cost for cost in tally.costs_usd if cost is not None]
    usd_per_1000 = None
    if not is_model:
        usd_per_1000 = 0.0
    elif costs_usd:
        usd_per_1000 = 1000 * fmean(costs_usd)
    gap = Estimate(reason="it has no scores to compare")
    sentences = [_NO_SCORES if tally.learned_from else "It scored none of the rated conversations."]
    if result:
        gap = result.kappa_gap if result.answer == "category" else result.spearman_gap
        sentences = [result.reason, *result.warnings]
    if doubt and doubt not in sentences:
        sentences.append(doubt)
    return Candidate(
        judge=source.name,
        verdict=result.verdict if result else "insufficient",
        holds=bool(result and result.verdict == "trusted" and not doubt),
        reason=" ".join(sentences),
        gap=gap,
        usd_per_1000=usd_per_1000,
        priced_calls=len(costs_usd),
        learned_from=tally.learned_from,
    )
