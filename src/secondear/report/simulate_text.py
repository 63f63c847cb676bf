"""A simulation, and a domain's check, in the terminal."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import RenderableType

from secondear.report import wording
from secondear.report.run_text import bills
from secondear.report.terminal import estimate_text, table, text
from secondear.workflows.domains import DomainCheck
from secondear.workflows.simulate import SimulateResult

_TASKS_SHOWN = 3


def simulate_summary(result: SimulateResult, report: Path) -> Iterator[RenderableType]:
    resumed = f", {result.resumed:,} of them from an earlier run" * bool(result.resumed)
    yield text(f"{wording.counted(result.summary.conversations, 'simulated conversation')}{resumed}.", "bold")
    rows = table("Agent", "Reward (95% interval)", "Ended by", "Failed on")
    for one in result.agents:
        more = len(one.failed_tasks) - _TASKS_SHOWN
        rows.add_row(
            text(one.agent),
            estimate_text(one.reward, "share"),
            text(", ".join(f"{reason} {count:,}" for reason, count in one.end_reasons.items())),
            text(", ".join(one.failed_tasks[:_TASKS_SHOWN]) + f" and {more:,} more" * (more > 0)),
        )
    yield rows
    if unrewarded := sum(one.conversations - one.reward.n for one in result.agents):
        yield text(f"{unrewarded:,} have no reward, as the caller or a service was at fault.", "yellow")
    yield from (text(wording.spent(model, usage)) for model, usage in result.spent.items())
    yield from bills(result)
    yield text("Report: ", "bold") + text(report.absolute().as_uri())
    yield text('Next: "secondear audit", or "secondear gate --baseline AGENT --candidate AGENT".', "dim")


def check_summary(check: DomainCheck) -> Iterator[RenderableType]:
    for one in check.tasks:
        yield from (text(f"{one.task}: ", "red") + text(problem) for problem in one.problems)
    count = len(check.tasks)
    solved, talked = (
        sum(one.solution_reward == 1 for one in check.tasks),
        sum(one.talker_reward == 0 for one in check.tasks),
    )
    yield text(
        f"{check.domain} is {'sound' if check.ok else 'not sound'}. The solution earns 1 on {solved:,} of "
        f"{wording.counted(count, 'task')}, and an agent that only talks earns 0 on {talked:,}.",
        "green" if check.ok else "red",
    )
