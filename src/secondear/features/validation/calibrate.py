"""Putting a judge on the people's scale."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from secondear.features.validation.analysis.calibration import CalibrationResult, fit, gains
from secondear.features.validation.analysis.resampling import Resampling
from secondear.features.validation.rating_sources import RatingOptions, load, scales_only
from secondear.records.calibration import CALIBRATED
from secondear.records.errors import InputError
from secondear.store import calibrations
from secondear.store.assessments import relist_judged
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list


def calibrate(
    *sources: PathLike | Sequence[PathLike],
    cluster: str | None = None,
    remove: bool = False,
    resamples: int | None = None,
    seed: int = 0,
    **options: Unpack[RatingOptions],
) -> CalibrationResult:
    """Fits a rising map for each judge and dimension, and reports its gain on items that it never saw.

    In the workspace, that makes a new judge, NAME+calibrated, whose scores follow the old one's from then
    on; `remove` ends that. From `sources`, nothing is stored.
    """
    if remove:
        return _removed(Workspace(options.get("workspace")), as_list(options.get("judge", ())))
    rated = load(sources, [cluster] if cluster else [], **options)
    why = "which have no order to calibrate. Describe the confused ones more clearly in the rubric instead."
    rated = scales_only(rated, why)
    space = rated.workspace
    resampling = Resampling.of(rated.ratings, resamples, seed, cluster)
    fitted, refusals = fit(rated.questions, rated.ratings, resampling, space.settings.validation.least_items)
    if not fitted:
        raise InputError(" ".join(refusals[:3]) or "No score is a judge's; name one with --judge NAME.")
    results = gains(rated.questions, fitted, rated.ratings, resampling.lighter())
    calibrated = {(result.judge, result.dimension) for result in results}
    if rated.from_workspace:
        earlier = {calibration.base_fingerprint: calibration.maps for calibration in space.calibrations}
        fitted = [replace(c, maps={**earlier.get(c.base_fingerprint, {}), **c.maps}) for c in fitted]
        with space.database.writing() as db:
            for calibration in fitted:
                calibrations.save(db, calibration)
                relist_judged(db, [calibration.base_fingerprint])
    return CalibrationResult(
        results=results,
        judges=[{"name": c.source.name, "fingerprint": c.source.fingerprint} for c in fitted],
        warnings=[*rated.notes, *refusals],
        rows=rated.categories.added_to(
            rated.ledger.of_calibration(lambda judged: (judged.judge, judged.dimension) in calibrated),
            are_used=False,
        ),
        stored=rated.from_workspace,
    )


def _removed(space: Workspace, judges: Sequence[str]) -> CalibrationResult:
    space.require_conversations()
    names = {name.removesuffix(CALIBRATED) for name in judges}
    matching = [
        calibration
        for calibration in space.calibrations
        if not names or names & {calibration.judge, calibration.judge.rpartition("/")[0]}
    ]
    if not matching:
        raise InputError("There is no such calibration to remove.")
    with space.database.writing() as db:
        calibrations.remove(db, [calibration.base_fingerprint for calibration in matching])
        relist_judged(db, [calibration.base_fingerprint for calibration in matching])
    return CalibrationResult(
        results=[], judges=[], warnings=[f"Removed {calibration.source.name}." for calibration in matching]
    )
