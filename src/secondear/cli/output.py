"""Results go to stdout; progress, warnings and errors to stderr."""

import logging
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

import secondear
from secondear.records.progress import OnProgress, Progress, quietly

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

EXIT_BAD_INPUT = 2
EXIT_SOME_FAILED = 4
EXIT_INTERRUPTED = 130
_FAILURES_SHOWN = 10

_bars: list[Any] = []  # those on screen, which must make way for a question


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, highlight=False, width=120 if piped else None)


def show(parts: Iterable["RenderableType"], stderr: bool = False) -> None:
    from rich.text import Text

    for part in parts:
        # A line is left for the terminal to wrap, so that a path in it can be copied.
        console(stderr).print(part, soft_wrap=isinstance(part, Text))


def show_json(document: Mapping[str, Any]) -> None:
    from secondear.render.json_output import write_json

    write_json(document, sys.stdout)


def finish(result: Any, summary: Iterable["RenderableType"], as_json: bool, page: Path | None = None) -> None:
    """Shows a result with its `warnings` and `failed` items, and writes its page if one is wanted."""
    written = secondear.write_report(result, page) if page else None
    warnings = getattr(result, "warnings", [])
    failed = getattr(result, "failed", [])
    for warning in warnings:
        note(warning, "Note: ", "yellow")
    for failure in failed[:_FAILURES_SHOWN]:
        note(f"{failure.source}: {failure.error}", "Failed: ", "red")
    if len(failed) > _FAILURES_SHOWN:
        note(f"{len(failed) - _FAILURES_SHOWN:,} more failed; --json lists them all.")
    if as_json:
        document = {name: value for name, value in vars(result).items() if not name.startswith("_")}
        if written:
            document["report"] = written
        show_json(document)
    else:
        show(summary)
        if written:
            print(f"Page: {written.absolute().as_uri()}")
    if failed:
        raise typer.Exit(EXIT_SOME_FAILED)


def note(message: str, heading: str = "", style: str = "") -> None:
    from secondear.render.terminal import text

    show([text(heading, style) + text(message)], stderr=True)


def fail(message: str) -> None:
    note(message, "Error: ", "red")


def say(message: str, as_json: bool) -> None:
    """Prints a message, for a command that has no other result."""
    if as_json:
        show_json({"message": message})
    else:
        print(message)


def confirm_at_terminal(_plans: object) -> bool:
    """Asks whether to go ahead with the plans, which have just been announced."""
    return ask("Send?")


def ask(question: str) -> bool:
    """Asks a yes-or-no question. With no terminal there is nobody to ask, and the answer is yes."""
    if not (sys.stdin and sys.stdin.isatty()):
        return True
    for bar in _bars:
        bar.stop()
    return typer.confirm(question, err=True)


class Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            note(record.getMessage(), "Note: ", "yellow")
        except OSError:  # a log on a full disk must not fail the request or end the worker that wrote to it
            console.cache_clear()  # or the console would keep every unwritten line


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    try:
        yield _bar_updater() if console(stderr=True).is_terminal else quietly
    except KeyboardInterrupt:
        note("Stopped. All that was finished is kept: run the same command to go on.")
        raise SystemExit(EXIT_INTERRUPTED) from None
    finally:
        while _bars:
            _bars.pop().stop()


def _bar_updater() -> OnProgress:
    from rich import progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )
    tasks: dict[str, progress.TaskID] = {}

    def update(state: Progress) -> None:
        if state.stage not in tasks:
            bar.start()
            _bars[:] = [bar]
            tasks[state.stage] = bar.add_task(state.stage, total=state.total)
        bar.update(tasks[state.stage], completed=state.done, total=state.total)

    return update
