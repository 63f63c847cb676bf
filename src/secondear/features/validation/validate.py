"""May a judge stand in for people?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from secondear.features.validation.analysis import calibration
from secondear.features.validation.analysis.findings import JudgeValidation, ValidationResult
from secondear.features.validation.analysis.questions import with_calibrated
from secondear.features.validation.analysis.resampling import Resampling
from secondear.features.validation.analysis.validation import Validator
from secondear.features.validation.rating_sources import Rated, RatingOptions, load
from secondear.records.calibration import Calibration
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.verdict import Verdict
from secondear.store import verdicts
from secondear.workspace import PathLike
from secondear.workspace.arguments import as_list


def validate(
    *sources: PathLike | Sequence[PathLike],
    by: Sequence[str] | str = (),
    cluster: str | None = None,
    calibrate: bool = False,
    alt_epsilon: float | None = None,
    resamples: int | None = None,
    seed: int = 0,
    on_progress: OnProgress = quietly,
    **options: Unpack[RatingOptions],
) -> ValidationResult:
    """Gives a verdict for each judge and dimension, from the ratings in `sources` or else the workspace's.

    The workspace's verdicts are stored. With `calibrate`, each judge is also tried as it would be after
    calibration, and nothing is stored of that.
    """
    if alt_epsilon is not None and not 0 <= alt_epsilon <= 1:
        raise InputError("--alt-epsilon must be from 0 to 1, such as 0.15")
    attributes = [*as_list(by), cluster] if cluster else as_list(by)
    rated = load(sources, attributes, **options)
    ratings = rated.ratings
    limits = rated.workspace.settings.validation
    notes = list(rated.notes)
    if alt_epsilon is not None:
        limits = limits.model_copy(update={"alt_epsilon": alt_epsilon})
    if not cluster and {"original", "defect"} <= ratings.attributes.keys():
        cluster = "original"  # planted clips of one call are not independent
    resampling = Resampling.of(ratings, resamples, seed, cluster)
    kept: Sequence[Calibration] = rated.workspace.calibrations if rated.from_workspace else ()
    tried = kept
    refusals: list[str] = []
    if calibrate:
        tried, refusals = calibration.fit(rated.questions, ratings, resampling, limits.least_items)
    questions = [with_calibrated(question, tried, ratings.keys) for question in rated.questions]
    validator = Validator(ratings=ratings, limits=limits, resampling=resampling, by=as_list(by))
    result = validator.validate(questions, on_progress)
    on_a_subset = any(condition.key != "language" for condition in rated.selection.conditions)
    if rated.from_workspace and on_a_subset:
        notes.append("The verdicts are not stored: they would be shown beside calls that --where left out.")
    elif rated.from_workspace:
        bases = {fingerprint: fingerprint for fingerprint in ratings.fingerprints.values()}
        bases |= {c.source.fingerprint: c.base_fingerprint for c in kept}
        new_verdicts = [
            _verdict(row, rated, bases[row.fingerprint]) for row in result.results if row.fingerprint in bases
        ]
        with rated.workspace.database.writing() as db:
            verdicts.add(db, new_verdicts)
        result = replace(result, stored=bool(new_verdicts))
    return replace(result, warnings=[*notes, *refusals])


def _verdict(result: JudgeValidation, rated: Rated, base_fingerprint: str) -> Verdict:
    return Verdict(
        judge=result.judge or "",
        fingerprint=result.fingerprint or "",
        dimension=result.dimension,
        human_dimension=result.human_dimension,
        name=result.verdict,
        reason=" ".join([result.reason, *result.warnings]),
        languages=result.languages,
        served_models=tuple(sorted(rated.served_models.get(base_fingerprint, ()))),
    )
