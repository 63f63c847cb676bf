"""A challenge's result in words."""

from collections.abc import Iterator

from rich.console import RenderableType

from secondear.features.challenges.analysis import ArmResult, ChallengeResult, Rates, arm_name
from secondear.records.estimate import Estimate
from secondear.render import numbers, wording
from secondear.render.terminal import estimate_text, table, text


def rows(run: ArmResult) -> Iterator[tuple[str, Rates]]:
    yield "All", run
    yield from ((wording.label(name.lower()), rates) for name, rates in run.axes.items())
    yield from ((numbers.counted(int(turns), "caller turn"), rates) for turns, rates in run.lengths.items())
    yield from ((f"Tag: {name}", rates) for name, rates in run.tags.items())


def counts(run: ArmResult) -> str:
    said = (
        f"{numbers.counted(run.conversations, 'conversation')}, "
        f"{numbers.counted(run.rubric_items, 'rubric item')}."
    )
    if run.empty_replies:
        said += f" {run.empty_replies:,} got an empty reply, which meets no item."
    if run.ungraded:
        low, high = run.apr_range
        said += f" {run.ungraded:,} lack a verdict and are left out; with them APR would be "
        said += f"{low:.0%} to {high:.0%}."
    return said


def points(difference: Estimate) -> str:
    if difference.value is None or difference.low is None or difference.high is None:
        return f"n/a ({difference.reason})"
    value, low, high = (
        f"{100 * share:+z.1f}" for share in (difference.value, difference.low, difference.high)
    )
    return f"{value} ({low} to {high}, n={difference.n:,})"


def judge_note(result: ChallengeResult) -> str:
    return (
        f"APR: conversations with every item met. ARS: the mean share of a conversation's items met. "
        f"The judge, {result.judge}, is {result.verdict.replace('_', ' ')}."
    )


def challenge_summary(result: ChallengeResult) -> Iterator[RenderableType]:
    for run in result.runs:
        yield text(f"{arm_name(run.agent, run.input)}: ", "bold") + text(counts(run))
        figures = table("", "APR (95% interval)", "ARS")
        for name, rates in rows(run):
            figures.add_row(text(name), estimate_text(rates.apr, "share"), estimate_text(rates.ars, "share"))
        yield figures
        yield ""
    if result.comparisons:
        changes = table("From", "To", "APR, in points", "ARS, in points")
        for comparison in result.comparisons:
            cells = (comparison.first, comparison.second, points(comparison.apr), points(comparison.ars))
            changes.add_row(*map(text, cells))
        yield changes
        yield ""
    yield from (text(wording.spent(name, usage)) for name, usage in result.spent.items())
    yield text(judge_note(result), "dim")
