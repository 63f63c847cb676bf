"""`improve` in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from secondear.features.improve.result import DimensionGain, ImproveResult
from secondear.records.spending import dollars
from secondear.render.numbers import counted
from secondear.render.terminal import estimate_text, interval_text, table, text


def improve_summary(result: ImproveResult) -> Iterator[RenderableType]:
    if result.waiting:
        yield text(result.reason)
    elif result.improved:
        yield text("Improved. ", "green") + text(result.reason)
    else:
        yield text("Not improved. ", "yellow") + text(result.reason)
    yield text(
        f"Of the rated conversations, {result.n_tuning:,} are for tuning and {result.n_sealed:,} are sealed."
    )
    if result.dimensions:
        yield from ("", _sealed_table(result))
    if result.look and result.look > 1:
        yield text(f"This was use {result.look} of the sealed part, and each use needs a clearer gain.")
    if result.candidates and result.before_on_tuning:
        tried = table("Tuning part", "Agreement, for choosing only", "")
        tried.add_row(text("the present judge"), estimate_text(result.before_on_tuning, "share"))
        for trial in result.candidates:
            mark = "chosen" if trial.is_chosen else ""
            tried.add_row(text(f"new {trial.change}"), estimate_text(trial.agreement, "share"), text(mark))
        yield from (text(""), tried)
    if result.rubric:
        yield text(f"\nWritten to {result.rubric}, with these changes:")
        for line in result.diff.splitlines():
            yield text(line, {"+": "green", "-": "red"}.get(line[0], ""))
    yield text("")
    if result.requests:
        yield text(
            f"{counted(result.requests, 'new reply', 'new replies')}. Cost: {dollars(result.usage.cost_usd)}."
        )
    yield text(f"Next: {result.next_step}")


def _sealed_table(result: ImproveResult) -> RenderableType:
    def figures(row: DimensionGain | ImproveResult) -> list[RenderableType]:
        shares = [interval_text(figure, "share") for figure in (row.before, row.after, row.gain)]
        return [text(row.gain.n), *shares]

    sealed = table("Sealed part", "n", "Agreement before", "After", "Gain", "Better", "Worse")
    for row in result.dimensions:
        sealed.add_row(text(row.dimension), *figures(row), text(row.better), text(row.worse))
    if len(result.dimensions) > 1:
        sealed.add_row(text("all together"), *figures(result))
    return sealed
