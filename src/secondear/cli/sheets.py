"""The options of the commands that read sheets of ratings."""

from typing import Annotated, Any, Literal

from typer import Argument, Option

from secondear.cli import options

Sources = Annotated[
    list[str] | None, Argument(metavar="[SOURCE]...", help="Sheets of ratings. With none, the workspace.")
]


@options.including(table_options=options.table_options, selection=options.selection)
def sheet_options(
    table_options: Any,
    selection: dict[str, Any],
    judge: Annotated[
        list[str] | None, Option(metavar="NAME", help="A rater that is a judge; use only such. Repeatable.")
    ] = None,
    scale: Annotated[
        list[str] | None,
        Option(
            metavar="LOW-HIGH",
            help="The people's scale: 1-5, pass-fail, or DIMENSION=1-5. Default: inferred.",
        ),
    ] = None,
    judge_scale: Annotated[list[str] | None, Option(metavar="LOW-HIGH", help="The same for judges.")] = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="ROLE=NAME", help="Which column is the item, rater, score, dimension, kind or reason."
        ),
    ] = None,
    wide: Annotated[
        Literal["raters", "dimensions", "items"] | None,
        Option(help="What a wide sheet's score columns stand for."),
    ] = None,
) -> dict[str, Any]:
    lists = {"judge": judge, "scale": scale, "judge_scale": judge_scale, "column": column}
    return (
        {name: value or () for name, value in lists.items()}
        | selection
        | {"wide": wide, "table_options": table_options}
    )


@options.including(sheets=sheet_options)
def rating_options(
    sheets: dict[str, Any],
    match: Annotated[
        list[str] | None,
        Option(metavar="JUDGE_DIMENSION=HUMAN_DIMENSION", help="Pair two dimensions with other names."),
    ] = None,
    dimension: Annotated[list[str] | None, Option(metavar="NAME", help="Only this one. Repeatable.")] = None,
    without_rater: Annotated[list[str] | None, Option(metavar="NAME", help="Leave out. Repeatable.")] = None,
    threshold: Annotated[
        float | None,
        Option(metavar="X", help="On pass/fail, the judge's least passing score. Default: mid-scale."),
    ] = None,
) -> dict[str, Any]:
    lists = {"match": match, "dimension": dimension, "without_rater": without_rater}
    return sheets | {name: value or () for name, value in lists.items()} | {"threshold": threshold}
