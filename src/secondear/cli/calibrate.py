"""`secondear calibrate`."""

from typing import Annotated, Any

from typer import Option

import secondear
from secondear.cli import options, sheets
from secondear.cli.output import finish


@options.including(ratings=sheets.rating_options)
def calibrate(
    ratings: dict[str, Any],
    sources: sheets.Sources = None,
    cluster: options.Cluster = None,
    remove: Annotated[bool, Option("--remove", help="Drop the stored calibration instead.")] = False,
    resamples: options.Resamples = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Map a judge's scores onto the people's scale."""
    from secondear.features.validation.views.terminal import calibration_text

    result = secondear.calibrate(
        *(sources or []), cluster=cluster, remove=remove, resamples=resamples, seed=seed, **ratings
    )
    finish(result, calibration_text(result), as_json)
