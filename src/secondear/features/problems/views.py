"""Problems in words, in the terminal and on a page."""

import base64
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import RenderableType

from secondear.records.estimate import Estimate
from secondear.records.problem import Example, ProblemFinding
from secondear.records.progress import OnProgress
from secondear.render import numbers
from secondear.render.numbers import counted
from secondear.render.pages import Page
from secondear.render.terminal import text

if TYPE_CHECKING:
    from secondear.features.problems.problems import ProblemsResult

LEAD_S = 2.0
CLIP_S = 15.0
_SHOWN = 10
_TOP = 3
_EXAMPLES = 3
_MOST_CLIPS = 60
_LONGEST_QUOTE = 200


def headline(result: "ProblemsResult") -> str:
    if not result.went_wrong:
        return (
            f"None of {counted(result.conversations, 'conversation')} has a failed reward, outcome or "
            "check, or a serious incident"
        )
    return (
        f"{result.went_wrong:,} of {counted(result.conversations, 'conversation')} went wrong: "
        f"{counted(len(result.problems), 'problem')}, and {result.ungrouped:,} ungrouped"
    )


def share(estimate: Estimate) -> str:
    value = numbers.number(estimate.value, "share")
    return f"{value} {numbers.interval_and_n(estimate, 'share')}"


def size(problem: ProblemFinding) -> str:
    return f"{counted(problem.n, 'conversation')}, {share(problem.share)}"


def facts(problem: ProblemFinding) -> Iterator[str]:
    if problem.since_fix:
        yield f"It was marked as fixed, but {counted(problem.since_fix, 'conversation')} had it since."
    elif problem.status == "fixed":
        yield "It is marked as fixed, and no conversation that started since has it."
    trend = problem.trend
    if trend.earlier and trend.later and trend.split_at:
        yield (
            f"{trend.direction.capitalize()}: {share(trend.earlier)} before "
            f"{trend.split_at:%Y-%m-%d %H:%M %Z}, and {share(trend.later)} since."
        )
    for cohort in problem.more_common_in:
        yield (
            f"More common where {cohort.attribute}={cohort.value}: {share(cohort.share)}, against "
            f"{share(cohort.elsewhere)} elsewhere."
        )


def place(example: Example) -> str:
    if example.start_s is not None:
        return f"at {numbers.clock(example.start_s)}"
    return "" if example.turn is None else f"turn {example.turn + 1}"


def closing(result: "ProblemsResult") -> Iterator[str]:
    if result.dismissed:
        listed = ", ".join(f"{each.id} ({counted(each.n, 'conversation')})" for each in result.dismissed)
        yield f"Dismissed: {listed}."
    if result.problems and all(problem.trend.direction == "unknown" for problem in result.problems):
        yield "There is no trend, because too few conversations have different start times."
    if result.problems and result.stored:
        id = result.problems[0].id
        yield f'Select one with --where problem={id}, or draft a check with "secondear problem check {id}".'
    elif result.problems:
        yield 'Nothing new was stored. For ids that last, run "secondear problems" with no SOURCE.'


def problems_summary(result: "ProblemsResult") -> Iterator[RenderableType]:
    yield text(f"{headline(result)}.", "bold")
    yield text(result.rows, "dim")
    for problem in result.problems[:_SHOWN]:
        yield text(f"\n{problem.id}  {problem.name}", "bold")
        yield text(f"    {size(problem)}")
        yield from (text(f"    {fact}") for fact in facts(problem))
        for example in problem.evidence[:_EXAMPLES]:
            where = ", ".join(filter(None, [example.id, place(example)]))
            yield text(f"    {where}: {' '.join(example.quote.split())[:_LONGEST_QUOTE]}", "dim")
    if len(result.problems) > _SHOWN:
        yield text(f"\n--report and --json have the other {len(result.problems) - _SHOWN}.")
    if lines := list(closing(result)):
        yield text("\n" + "\n".join(lines))


def top_summary(problems: Sequence[ProblemFinding]) -> Iterator[RenderableType]:
    """The few lines that a run's summary gives to its problems."""
    if problems:
        yield text(
            'Top problems (a conversation counts in one at most; "secondear problems" has examples)', "bold"
        )
    for problem in problems[:_TOP]:
        yield text(f"  {problem.id}  {problem.name}: {size(problem)}")


def build_page(result: "ProblemsResult", workers: int | None, on_progress: OnProgress) -> Page:
    from secondear.workspace.previews import excerpt

    clips = {}
    examples = [example for problem in result.problems for example in problem.evidence[:_EXAMPLES]]
    for example in [each for each in examples if each.key in result._recorded][:_MOST_CLIPS]:
        start_s = max(0.0, (example.start_s or 0) - LEAD_S)
        if mp3 := excerpt(result._recorded[example.key], (start_s, start_s + CLIP_S)):
            clips[example.key] = base64.b64encode(mp3).decode()
    return Page("problems.html", {"clips": clips}, ["problems.js"])
