"""`secondear round`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

import secondear
from secondear.cli import options
from secondear.cli.output import finish, say, show, show_json

app = Typer(no_args_is_help=True, help="Have people rate conversations blind.")

Number = Annotated[int, Argument(metavar="ROUND")]
_RATER = "NAME[=LANGUAGE,...]"


@app.command()
@options.including(selection=options.selection)
def create(
    selection: dict[str, Any],
    rater: Annotated[list[str] | None, Option(metavar=_RATER, help="Repeatable.")] = None,
    rubric: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Default: voice for calls, task for chats.")
    ] = None,
    dimension: Annotated[list[str] | None, Option(metavar="NAME", help="Default: all. Repeatable.")] = None,
    raters_per_item: Annotated[int, Option(metavar="N", help="A verdict needs two or more.")] = 2,
    size: Annotated[int, Option(metavar="N", help="How many real conversations.")] = 50,
    sample: Annotated[
        Literal["random", "stratified", "flagged"] | None, Option(help="Default: random.")
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="ATTRIBUTE", help="Draw as many for each value. Repeatable.")
    ] = None,
    conversation: Annotated[
        list[str] | None, Option(metavar="ID", help="Rate these in place of a draw. Repeatable.")
    ] = None,
    planted: Annotated[int, Option(metavar="N", help="Planted clips to mix in.")] = 0,
    practice: Annotated[int, Option(metavar="N", help="Items with agreed answers to start with.")] = 0,
    hours: Annotated[float | None, Option(metavar="H", help="Caps a flagged sample.")] = None,
    tag: Annotated[
        list[str] | None, Option(metavar="NAME[=CHOICE,...]", help="An attribute for raters to give.")
    ] = None,
    name: Annotated[str | None, Option(help="Raters do not see it.")] = None,
    seed: options.Seed = 0,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say how long it would take.")] = False,
    as_json: options.Json = False,
) -> None:
    """Draw a sample, share it among raters, and print their links."""
    from secondear.features.rounds.views import new_round_summary

    new_round = secondear.create_round(
        rater=rater or (),
        rubric=rubric,
        dimension=dimension or (),
        raters_per_item=raters_per_item,
        size=size,
        sample=sample,
        by=by or (),
        conversation=conversation or (),
        planted=planted,
        practice=practice,
        hours=hours,
        tag=tag or (),
        name=name,
        seed=seed,
        dry_run=dry_run,
        **selection,
    )
    finish(new_round, new_round_summary(new_round), as_json)


@app.command("list")
def list_rounds(
    round: Annotated[int | None, Argument(metavar="[ROUND]", help="Show this one in full.")] = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Show progress; for one round also agreement, time and disputes."""
    from secondear.features.rounds.views import round_summary, rounds_summary

    progress = secondear.rounds(round, workspace=workspace)
    if as_json:
        show_json({"rounds": progress})
    elif round is None:
        show(rounds_summary(progress))
    else:
        show(round_summary(progress[0]))


@app.command()
def add_rater(
    round: Number,
    rater: Annotated[list[str], Argument(metavar=f"{_RATER}...")],
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Add raters, and share anew the items that nobody has begun."""
    from secondear.features.rounds.views import new_round_summary

    new_round = secondear.add_rater(round, rater, workspace=workspace)
    finish(new_round, new_round_summary(new_round), as_json)


@app.command()
def close(
    round: Number,
    reopen: Annotated[bool, Option("--reopen", help="Undo it.")] = False,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Take a round off its raters' lists. Their ratings stay."""
    secondear.close_round(round, reopen=reopen, workspace=workspace)
    say(f"Round {round} is {'open' if reopen else 'closed'}.", as_json)


@app.command()
def settle(
    conversation: Annotated[str, Argument(metavar="ID")],
    answers: Annotated[list[str], Argument(metavar="DIMENSION=ANSWER...")],
    note: Annotated[str, Option(help="Why; raters read it after practising.")] = "",
    rubric: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Default: that of the latest round.")
    ] = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Give a conversation its agreed answers. The raters' own are kept."""
    secondear.settle(conversation, answers, note=note, rubric=rubric, workspace=workspace)
    say("The agreed answers are stored.", as_json)


@app.command("export")
def export_round(
    round: Number,
    out: Annotated[Path, Option(metavar="DIR", help="For tasks.json, config.xml and the audio.")],
    audio_url: Annotated[
        str, Option(metavar="URL", help="What goes before an audio file's name.")
    ] = "/data/local-files/?d=audio/",
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Write a round as Label Studio tasks."""
    result = secondear.export_round(round, out, audio_url=audio_url, workspace=workspace)
    finish(result, [f"Wrote {result.count:,} tasks, and the labelling set-up in config.xml."], as_json)


@app.command("import")
def import_round(
    file: Annotated[Path, Argument(help="Label Studio's JSON export.")],
    rater: Annotated[
        list[str] | None, Option(metavar="ID_OR_EMAIL=NAME", help="An annotator's name here.")
    ] = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Read a round's results from Label Studio."""
    result = secondear.import_round(file, rater=rater or (), workspace=workspace)
    finish(result, [f"Read {result.count:,} annotations."], as_json)
