"""Providers swap models behind a name. Ask a validated judge again, and see if its scores moved."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from secondear.features.validation.analysis.drift import Drift, drift
from secondear.features.validation.analysis.questions import JudgeAnswers, Question
from secondear.features.validation.analysis.resampling import Resampling
from secondear.features.validation.rating_sources import load
from secondear.pipeline.judging import Judging
from secondear.pipeline.panel import Chosen, check_judge, judge_of
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.ratings import Ratings
from secondear.records.result import Result
from secondear.records.score import Assessment
from secondear.records.spending import Confirm, spending_for
from secondear.scorers.model_judge.judge import ModelJudge
from secondear.store import assessments, defect_sensitivities, recipes, verdicts
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list

log = logging.getLogger(__name__)

# A check's pass takes a repeat number that was never used, so that no stored reply answers it.
_FIRST_CHECK = 1000
_MOVED = 'Asked again, the judge gave other scores. Run "secondear validate", which now uses those.'


@dataclass(frozen=True, kw_only=True)
class RecheckResult(Result):
    results: list[Drift] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)  # the judges whose verdicts no longer hold
    failed: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class _Baseline:
    """A judge's scores on the rated calls, before it is asked again."""

    judge: ModelJudge
    ratings: Ratings
    pairs: list[tuple[Question, JudgeAnswers]]


def recheck(
    *,
    judge: Sequence[str] | str = (),
    seed: int = 0,
    concurrency: int | None = None,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    workspace: PathLike | None = None,
    on_progress: OnProgress = quietly,
) -> RecheckResult:
    """Scores the rated calls again, past the cache. If the scores moved, the judge's verdicts go stale."""
    space = Workspace(workspace)
    keys = space.require_rated()
    baselines = _baselines(space, _validated_judges(space, as_list(judge)))
    judges = [baseline.judge for baseline in baselines]
    spending = spending_for(space.settings.judging, {"concurrency": concurrency}, max_cost, False, confirm)
    for model_judge in judges:
        check_judge(model_judge, space, spending)
    with space.database.reading() as db:
        repeat = max(_FIRST_CHECK, assessments.last_repeat(db) + 1)
    judging = Judging(
        workspace=space,
        judges=judges,
        conversations=Chosen(space, keys),
        repeats=[repeat],
        spending=spending,
        on_progress=on_progress,
    )
    try:
        judging.judge()
    finally:
        fresh = [_taken_out(space, keys, model_judge, repeat) for model_judge in judges]
    result = RecheckResult(failed=judging.failed)
    for baseline, passes in zip(baselines, fresh, strict=True):
        drifts = _compared(baseline, passes, seed)
        result.results.extend(drifts)
        if any(change.moved for change in drifts):
            result.stale.append(baseline.judge.source.name)
        _update_verdicts(space, baseline.judge, passes, drifts)
    return result


def _validated_judges(space: Workspace, names: Sequence[str]) -> list[ModelJudge]:
    with space.database.reading() as db:
        known = recipes.by_fingerprint(db)
    latest: dict[str, ModelJudge] = {}
    for verdict in space.verdicts().newest_first:
        recipe = known.get(verdict.fingerprint)
        if not recipe or (names and verdict.judge not in names and recipe.model not in names):
            continue
        judge = judge_of(recipe, space)
        # Unless judges are named, only the latest judge of each rubric is checked.
        if judge.source.fingerprint == verdict.fingerprint:
            latest.setdefault(verdict.judge if names else recipe.rubric.name, judge)
    if not latest:
        raise InputError(
            'No such model judge has a verdict to check. Run "secondear revalidate --judge MODEL".'
        )
    return list(latest.values())


def _baselines(space: Workspace, judges: Sequence[ModelJudge]) -> list[_Baseline]:
    """Returns those of the judges that have scores to compare, so that no other is paid for."""
    baselines = []
    notes = []
    for judge in judges:
        name = judge.source.name
        rated = load([], judge=name, workspace=space.folder)
        pairs = [
            (question, judged)
            for question in rated.questions
            for judged in question.judges
            if judged.fingerprint == judge.source.fingerprint
        ]
        categories = sorted({question.dimension for question in rated.categories.all if question.judge})
        if categories:
            notes.append(
                f"The answers of {name} on {', '.join(categories)} are categories, and a recheck measures "
                'only moves in scores. Run "secondear revalidate".'
            )
        if pairs:
            baselines.append(_Baseline(judge, rated.ratings, pairs))
        elif not categories:
            raise InputError(f'{name} has changed since its verdict. Run "secondear revalidate".')
    if not baselines:
        raise InputError(" ".join(notes))
    for note in notes:
        log.warning("%s", note)
    return baselines


def _taken_out(
    space: Workspace, keys: Sequence[str], judge: ModelJudge, repeat: int
) -> dict[str, Assessment]:
    """Retires the check's scores and returns them by key. They stay in the history, but in no average."""
    by_key = {
        scored.conversation.key: assessment
        for scored in space.scored(keys, [judge.source.fingerprint])
        for assessment in scored.assessments
        if assessment.repeat == repeat
    }
    with space.database.writing() as db:
        for key in by_key:
            assessments.retire(db, [key], judge.source, [repeat])
    return {key: assessment for key, assessment in by_key.items() if not assessment.failed}


def _compared(baseline: _Baseline, fresh: dict[str, Assessment], seed: int) -> list[Drift]:
    values = {
        (key, score.metric): score.value for key, assessment in fresh.items() for score in assessment.scores
    }
    resampling = Resampling.of(baseline.ratings, None, seed, None)
    drifts = []
    for question, judged in baseline.pairs:
        scores = np.array([values.get((key, judged.dimension)) for key in baseline.ratings.keys], float)
        drifts.append(drift(question, judged, scores, resampling, len(baseline.pairs)))
    return drifts


def _update_verdicts(
    space: Workspace, judge: ModelJudge, fresh: dict[str, Assessment], drifts: Sequence[Drift]
) -> None:
    base = judge.source.fingerprint
    forms = {base, *(c.source.fingerprint for c in space.calibrations if c.base_fingerprint == base)}
    judge_verdicts = [
        verdict for verdict in reversed(space.verdicts().newest_first) if verdict.fingerprint in forms
    ]
    served = {model for assessment in fresh.values() if (model := assessment.details.get("served_model"))}
    with space.database.writing() as db:
        if any(change.moved for change in drifts):
            verdicts.add(db, [replace(verdict, stale_because=_MOVED) for verdict in judge_verdicts])
            defect_sensitivities.remove(db, base)
            assessments.add(db, [(key, replace(assessment, repeat=0)) for key, assessment in fresh.items()])
        elif any(change.moved is False for change in drifts):
            # The models that are served now are shown to score as the validated ones did.
            unseen = [verdict for verdict in judge_verdicts if served - set(verdict.served_models)]
            verdicts.add(
                db,
                [
                    replace(verdict, served_models=tuple(sorted({*verdict.served_models, *served})))
                    for verdict in unseen
                ],
            )
