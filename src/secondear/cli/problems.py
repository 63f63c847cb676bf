"""The commands that list problems and that act on a single problem."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import secondear
from secondear.cli import options
from secondear.cli.output import finish, progress_bar, say, show_json

app = Typer(no_args_is_help=True, help="Rename, merge or close a problem, or turn it into a check or tasks.")

Id = Annotated[str, Argument(metavar="ID", help="A problem, such as P1.")]


@options.including(selection=options.selection, paying=options.paying, table_options=options.table_options)
def problems(
    selection: dict[str, Any],
    paying: dict[str, Any],
    table_options: Any,
    sources: options.Calls = None,
    judge: Annotated[
        str | None, Option(metavar="MODEL", help="Group by this model's account of each conversation.")
    ] = None,
    report: Annotated[
        Path | None, Option("--report", "--out", metavar="FILE.html", help="Write one self-contained page.")
    ] = None,
    requests: Annotated[
        Path | None, Option(metavar="FILE", help="Write the judge's open requests here, and send nothing.")
    ] = None,
    replies: Annotated[Path | None, Option(metavar="FILE", help="Read the replies to them.")] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Group what went wrong into named problems."""
    from secondear.features.problems.views import problems_summary

    with progress_bar() as on_progress:
        result = secondear.problems(
            *(sources or []),
            judge=judge,
            requests=requests,
            replies=replies,
            seed=seed,
            table_options=table_options,
            on_progress=on_progress,
            **paying,
            **selection,
        )
    finish(result, problems_summary(result), as_json, report)


@app.command()
def rename(id: Id, name: str, workspace: options.Workspace = None, as_json: options.Json = False) -> None:
    """Give a problem a name of your own."""
    problem = secondear.rename_problem(id, name, workspace=workspace)
    say(f"{problem.id} is renamed.", as_json)


@app.command()
def merge(
    id: Id,
    others: Annotated[list[str], Argument(metavar="OTHER...")],
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Merge other problems into the first."""
    problem = secondear.merge_problems(id, others, workspace=workspace)
    say(f"{problem.id} now holds the conversations of {', '.join(others)} too.", as_json)


@app.command()
def dismiss(id: Id, workspace: options.Workspace = None, as_json: options.Json = False) -> None:
    """Keep a problem out of the list and the alerts."""
    problem = secondear.mark_problem(id, "dismissed", workspace=workspace)
    say(f"{problem.id} is dismissed. Its conversations are still counted.", as_json)


@app.command()
def fixed(id: Id, workspace: options.Workspace = None, as_json: options.Json = False) -> None:
    """Mark a problem as fixed from now on."""
    problem = secondear.mark_problem(id, "fixed", workspace=workspace)
    say(f"{problem.id} is marked as fixed. The monitor raises an alert if it comes back.", as_json)


@app.command()
def reopen(id: Id, workspace: options.Workspace = None, as_json: options.Json = False) -> None:
    """Undo "dismiss" or "fixed"."""
    problem = secondear.mark_problem(id, "open", workspace=workspace)
    say(f"{problem.id} is open.", as_json)


@app.command()
@options.including(paying=options.paying)
def check(
    paying: dict[str, Any],
    id: Id,
    question: Annotated[bool, Option("--question", help="Draft a rubric question, not a rule.")] = False,
    judge: Annotated[str | None, Option(metavar="MODEL", help="Draft a question, and try it.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE.toml", help="Default: named after it.")] = None,
    seed: options.Seed = 0,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Draft a check for a problem, and try it on the members and on the rest."""
    from secondear.features.problem_drafts.views import draft_summary

    with progress_bar() as on_progress:
        draft = secondear.draft_check(
            id,
            question=question,
            judge=judge,
            out=out,
            seed=seed,
            workspace=workspace,
            on_progress=on_progress,
            **paying,
        )
    finish(draft, draft_summary(draft), as_json)


@app.command()
def tasks(
    id: Id,
    count: Annotated[int, Option(min=1, metavar="N", help="The most tasks to draft.")] = 5,
    out: Annotated[Path, Option(metavar="DIR", help="The regression suite.")] = Path("scenarios"),
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Draft regression tasks from a problem's conversations."""
    files = secondear.draft_problem_tasks(id, count=count, out=out, workspace=workspace)
    if as_json:
        show_json({"files": files})
    else:
        print("\n".join(["Each draft says at its top how to finish it:", *map(str, files)]))
