"""`secondear validate`, `revalidate` and `recheck`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import secondear
from secondear.cli import options, sheets
from secondear.cli.output import finish, progress_bar

if TYPE_CHECKING:
    from secondear.features.validation.analysis.findings import ValidationResult

By = Annotated[list[str] | None, Option(metavar="ATTRIBUTE", help="Break down by this. Repeatable.")]
Details = Annotated[bool, Option("--details", help="Print every figure, and the raters.")]


@options.including(ratings=sheets.rating_options)
def validate(
    ratings: dict[str, Any],
    sources: sheets.Sources = None,
    by: By = None,
    cluster: options.Cluster = None,
    calibrate: Annotated[bool, Option("--calibrate", help="Also try each judge as if calibrated.")] = False,
    alt_epsilon: Annotated[
        float | None, Option(metavar="E", help="The alternative annotator test's allowance. Default: 0.15.")
    ] = None,
    resamples: options.Resamples = None,
    seed: options.Seed = 0,
    details: Details = False,
    out: options.Page = None,
    as_json: options.Json = False,
) -> None:
    """Find out, for each judge and dimension, whether it may stand in for people."""
    with progress_bar() as on_progress:
        result = secondear.validate(
            *(sources or []),
            by=by or (),
            cluster=cluster,
            calibrate=calibrate,
            alt_epsilon=alt_epsilon,
            resamples=resamples,
            seed=seed,
            on_progress=on_progress,
            **ratings,
        )
    _finish(result, details, bool(by), out, as_json)


@options.including(paying=options.paying)
def revalidate(
    paying: dict[str, Any],
    judge: Annotated[
        list[str] | None, Option(metavar="builtin|MODEL", help="Default: the one last used. Repeatable.")
    ] = None,
    rubric: Annotated[
        list[str] | None, Option(metavar="NAME|FILE", help="Default: those with verdicts, read anew.")
    ] = None,
    presentation: Annotated[
        Literal["timeline", "mix", "agent", "stereo"] | None, Option(help="Default: the one last used.")
    ] = None,
    by: By = None,
    cluster: options.Cluster = None,
    seed: options.Seed = 0,
    details: Details = False,
    out: options.Page = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """After a change of model or rubric, judge the rated calls anew, list what flipped, and validate."""
    with progress_bar() as on_progress:
        result = secondear.revalidate(
            judge=judge or (),
            rubric=rubric or (),
            presentation=presentation,
            by=by or (),
            cluster=cluster,
            seed=seed,
            workspace=workspace,
            on_progress=on_progress,
            **paying,
        )
    _finish(result, details, bool(by), out, as_json)


@options.including(paying=options.paying)
def recheck(
    paying: dict[str, Any],
    judge: Annotated[list[str] | None, Option(metavar="MODEL", help="Default: those last validated.")] = None,
    seed: options.Seed = 0,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Ask a validated judge again, in case its provider has swapped the model."""
    from secondear.features.validation.views.terminal import recheck_text

    with progress_bar() as on_progress:
        result = secondear.recheck(
            judge=judge or (),
            seed=seed,
            workspace=workspace,
            on_progress=on_progress,
            **paying,
        )
    finish(result, recheck_text(result), as_json)


def _finish(
    result: "ValidationResult", details: bool, by_asked: bool, out: Path | None, as_json: bool
) -> None:
    from secondear.features.validation.views.terminal import validation_text

    finish(result, validation_text(result, details, by_asked), as_json, out)
