"""`secondear distill` and `secondear label`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option, Typer

import secondear
from secondear.cli import options
from secondear.cli.output import finish, progress_bar

app = Typer(no_args_is_help=True, help="Get labels for a small judge, or take them out.")

Label = Annotated[str, Option(metavar="METRIC", help="A rubric's dimension, or an attribute.")]
Teacher = Annotated[
    list[str] | None, Option(metavar="JUDGE", help="Whose labels count beside people's. Default: all models.")
]


@options.including(selection=options.selection, table_options=options.table_options)
def distill(
    selection: dict[str, Any],
    table_options: Any,
    label: Label,
    sources: options.Calls = None,
    test: Annotated[
        list[str] | None, Option(metavar="SOURCE", help="Test on these. Default: a fifth is held out.")
    ] = None,
    name: Annotated[str | None, Option(help="Default: the label's.")] = None,
    teacher: Teacher = None,
    threshold: Annotated[
        float | None, Option(metavar="X", help="Where a rating counts as flagged. Default: mid-scale.")
    ] = None,
    features: Annotated[
        Literal["auto", "ngrams", "embeddings", "both", "lora", "measures", "ngrams+measures"],
        Option(help="auto tries all but lora, which tunes a language model."),
    ] = "auto",
    base_model: Annotated[
        str | None, Option(metavar="NAME", help="A hub name or folder, to embed with or to tune.")
    ] = None,
    epochs: Annotated[int, Option(metavar="N", help="For lora.")] = 2,
    max_loss: Annotated[float, Option(metavar="SHARE", help="Of agreement with the large judge.")] = 0.02,
    max_missed: Annotated[float, Option(metavar="SHARE", help="Of what the large judge flags.")] = 0.2,
    seed: options.Seed = 0,
    out: options.Page = None,
    as_json: options.Json = False,
) -> None:
    """Train a small judge that runs here, and find the cheapest way to judge that is good enough."""
    from secondear.features.distill.views import distill_summary

    with progress_bar() as on_progress:
        result = secondear.distill(
            *(sources or []),
            label=label,
            test=test or (),
            name=name,
            teacher=teacher or (),
            threshold=threshold,
            features=features,
            base_model=base_model,
            epochs=epochs,
            max_loss=max_loss,
            max_missed=max_missed,
            seed=seed,
            table_options=table_options,
            on_progress=on_progress,
            **selection,
        )
    finish(result, distill_summary(result), as_json, out)


@app.command()
@options.including(selection=options.selection, paying=options.paying)
def panel(
    selection: dict[str, Any],
    paying: dict[str, Any],
    judge: Annotated[list[str], Option(metavar="MODEL", help="Give two or more.")],
    rubric: Annotated[str, Option(metavar="NAME|FILE")] = "perceived_error",
    size: Annotated[int, Option(metavar="N", help="How many conversations to draw.")] = 900,
    rater: Annotated[list[str] | None, Option(metavar="NAME", help="For the disputes. Repeatable.")] = None,
    check: Annotated[float, Option(metavar="SHARE", help="Of the undisputed, for people to rate too.")] = 0.1,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Have model judges label a sample, and send their disputes to a rating round."""
    from secondear.features.distill.views import panel_summary

    with progress_bar() as on_progress:
        result = secondear.label_by_panel(
            judge=judge,
            rubric=rubric,
            size=size,
            rater=rater or (),
            check=check,
            seed=seed,
            on_progress=on_progress,
            **paying,
            **selection,
        )
    finish(result, panel_summary(result), as_json)


@app.command()
@options.including(selection=options.selection)
def export(
    selection: dict[str, Any],
    label: Label,
    out: Annotated[Path, Option(metavar="FILE.jsonl")],
    sources: options.Calls = None,
    teacher: Teacher = None,
    as_json: options.Json = False,
) -> None:
    """Write the labels as chat-format training data."""
    from secondear.render.terminal import text

    result = secondear.export_labels(
        *(sources or []), label=label, out=out, teacher=teacher or (), **selection
    )
    finish(result, [text(f"Wrote {result.rows:,} labels to {result.path}")], as_json)
