"""May a judge stand in for people?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from secondear.features.validation.analysis import calibration
from secondear.features.validation.analysis.category_questions import CategoryQuestion
from secondear.features.validation.analysis.category_validation import category_result
from secondear.features.validation.analysis.evidence import Evidence
from secondear.features.validation.analysis.findings import JudgeValidation, OnePerson, ValidationResult
from secondear.features.validation.analysis.one_person import OnePersonReader
from secondear.features.validation.analysis.questions import Question, with_calibrated
from secondear.features.validation.analysis.resampling import Resampling
from secondear.features.validation.analysis.validation import Validator
from secondear.features.validation.rating_sources import Rated, RatingOptions, cluster_of, load
from secondear.features.validation.standing import JudgesInUse
from secondear.pipeline.looks import look_number
from secondear.records.calibration import CALIBRATED, Calibration
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.verdict import Verdict
from secondear.store import assessments, verdicts
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, source_paths


def validate(
    *sources: PathLike | Sequence[PathLike],
    by: Sequence[str] | str = (),
    cluster: str | None = None,
    calibrate: bool = False,
    alt_epsilon: float | None = None,
    resamples: int | None = None,
    seed: int = 0,
    store: bool = True,
    on_progress: OnProgress = quietly,
    **options: Unpack[RatingOptions],
) -> ValidationResult:
    """Gives a verdict for each judge and dimension, from the ratings in `sources` or else the workspace's.

    The workspace's verdicts are stored. With `store=False`, nothing is written, and each result has the
    verdict that was stored before. With `calibrate`, each judge is also tried as it would be after
    calibration, and nothing is stored of that.
    """
    if alt_epsilon is not None and not 0 <= alt_epsilon <= 1:
        raise InputError("--alt-epsilon must be from 0 to 1, such as 0.15")
    attributes = [*as_list(by), cluster] if cluster else as_list(by)
    paths = source_paths(sources)
    has_page_answers = not paths and _has_page_answers(Workspace(options.get("workspace")))
    is_blind = True
    try:
        rated = load(paths, attributes, with_unjudged=True, **options)
    except InputError as error:
        if not has_page_answers:
            raise
        # The page's answers are one rater's, so by themselves they can only ever be "insufficient".
        rated = _page_answers_alone(attributes, options, error)
        is_blind = False
    ratings = rated.ratings
    limits = rated.workspace.settings.validation
    notes = list(rated.notes)
    if alt_epsilon is not None:
        limits = limits.model_copy(update={"alt_epsilon": alt_epsilon})
    cluster = cluster_of(ratings, cluster)
    resampling = Resampling.of(ratings, resamples, seed, cluster)
    stored_calibrations: Sequence[Calibration] = rated.workspace.calibrations if rated.from_workspace else ()
    tried = stored_calibrations
    refusals: list[str] = []
    if calibrate:
        tried, refusals = calibration.fit(rated.questions, ratings, resampling, limits.least_items)
        if rated.categories.all:
            refusals.append("Categories have no order, so they are not calibrated.")
    questions = [with_calibrated(question, tried, ratings.keys) for question in rated.questions]
    is_stored = store and is_blind and rated.from_workspace and not _is_narrowed(rated)
    validator = Validator(
        ratings=ratings,
        limits=limits,
        resampling=resampling,
        look_of=partial(_look, rated, is_stored),
        by=as_list(by),
    )
    rows = rated.categories.added_to(rated.ledger.of_validation())
    result = replace(validator.validate(questions, on_progress), rows=rows)
    result.results.extend(category_result(validator, question) for question in rated.categories.all)
    result.results.sort(key=lambda row: (not row.judge, row.judge or "", row.dimension))
    answered = rated
    if is_blind and has_page_answers:
        answered = load(paths, attributes, people=("person", "reviewer"), with_unjudged=True, **options)
    result = replace(result, one_person=_one_person(answered, cluster))
    if not (rated.from_workspace and is_blind):
        return replace(result, warnings=[*notes, *refusals])
    # The workspace's judges by fingerprint, each with that of the judge that it was calibrated from.
    bases = {fingerprint: fingerprint for fingerprint in ratings.fingerprints.values()}
    bases |= {c.source.fingerprint: c.base_fingerprint for c in stored_calibrations}
    if is_stored:
        result = replace(result, stored=_store(result.results, rated, bases))
    elif store:
        notes.append("The verdicts are not stored: they would be shown beside calls that were not selected.")
    judges = JudgesInUse(rated.workspace, rated.selection)
    on_a_selection = bool(rated.selection) and not is_stored
    results = [
        judges.shown(row, on_a_selection) if row.fingerprint in bases else _as_trial(row)
        for row in result.results
    ]
    return replace(result, results=results, on_a_selection=on_a_selection, warnings=[*notes, *refusals])


def _has_page_answers(space: Workspace) -> bool:
    if not space.has_database:
        return False
    with space.database.reading() as db:
        return bool(assessments.answered_keys(db, ["reviewer"]))


def _page_answers_alone(attributes: Sequence[str], options: RatingOptions, earlier: InputError) -> Rated:
    """Reads the answers from calls' pages. If they do not serve either, the blind ratings' error stands."""
    try:
        return load([], attributes, people=("reviewer",), **options)
    except InputError:
        space = Workspace(options.get("workspace"))
        with space.database.reading() as db:
            if assessments.rated_keys(db):
                raise earlier from None
        raise


def _one_person(rated: Rated, cluster: str | None) -> list[OnePerson]:
    every_item = np.arange(len(rated.ratings.ids))
    reader = OnePersonReader(
        ratings=rated.ratings,
        clusters=Resampling.of(rated.ratings, None, 0, cluster).over(every_item).cluster_of_item,
        least_items=rated.workspace.settings.validation.least_items,
    )
    readings = reader.readings(rated.questions, rated.categories)
    return sorted(readings, key=lambda reading: (reading.judge, reading.dimension))


def _is_narrowed(rated: Rated) -> bool:
    """Tells whether calls were selected by anything but their language, which a verdict records."""
    selection = rated.selection
    by_dates = bool(selection.since or selection.before)
    return by_dates or any(condition.key != "language" for condition in selection.all_conditions)


def _look(
    rated: Rated,
    record: bool,
    question: Question | CategoryQuestion,
    judge: str | None,
    dimension: str,
    evidence: Evidence,
) -> int | None:
    """Returns which look at this judge and dimension this is. Only a workspace can count them."""
    if not (rated.from_workspace and judge):
        return None
    if evidence.n_panel_items < rated.workspace.settings.validation.least_items:
        return None  # it cannot pass, so it is no chance of a false pass
    # Calibration keeps a judge's ranks, so a calibrated judge shares its looks with its base.
    base = rated.ratings.fingerprints[judge.removesuffix(CALIBRATED), dimension]
    panel = question.panel
    is_judged = evidence.judged[panel.item]
    keys = rated.ratings.keys.gather(question.places[panel.item[is_judged]])
    people = (question.people[person] for person in panel.person[is_judged])
    rows = (f"{key} {person}" for key, person in zip(keys, people, strict=True))
    return look_number(rated.workspace, f"verdict {base} {dimension}", rows, record)


def _store(results: Sequence[JudgeValidation], rated: Rated, bases: dict[str, str]) -> bool:
    """Stores the verdicts on the judges in `bases`, and tells whether there were any."""
    space = rated.workspace
    earlier = space.verdicts()
    new_verdicts = [
        Verdict(
            judge=result.judge or "",
            fingerprint=result.fingerprint,
            dimension=result.dimension,
            human_dimension=result.human_dimension,
            name=result.finding,
            reason=" ".join([result.reason, *result.warnings]),
            languages=result.languages,
            served_models=_covered_models(
                rated.served_models.get(bases[result.fingerprint], Counter()),
                earlier.latest(result.fingerprint, result.dimension),
                space.settings.validation.least_items,
            ),
            look=result.look,
        )
        for result in results
        if result.fingerprint in bases
    ]
    with space.database.writing() as db:
        verdicts.add(db, new_verdicts)
    return bool(new_verdicts)


def _covered_models(answers: Counter[str], earlier: Verdict | None, least_items: int) -> tuple[str, ...]:
    """Returns the served models that a verdict covers. A few answers among another model's clear nothing."""
    enough = min(least_items, max(answers.values(), default=0))
    models = {model for model, count in answers.items() if count >= enough}
    if earlier and not earlier.stale_because:
        models.update(earlier.served_models)  # a recheck may have shown that others score alike
    return tuple(sorted(models))


def _as_trial(result: JudgeValidation) -> JudgeValidation:
    """Says that a judge which was only tried as if calibrated is not yet there to be used."""
    if result.finding != "trusted":
        return result
    return replace(result, next_step='Make this judge with "secondear calibrate", and validate again.')
