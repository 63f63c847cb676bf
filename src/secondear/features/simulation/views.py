"""A simulation, and a domain's check, in the terminal."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import RenderableType

from secondear.features.run.views.terminal import bills
from secondear.features.simulation.analysis import AgentStanding
from secondear.features.simulation.domain_commands import DomainCheck
from secondear.features.simulation.endings import NOT_THE_AGENTS
from secondear.features.simulation.simulate import SimulateResult
from secondear.records.estimate import Estimate
from secondear.render import numbers, wording
from secondear.render.terminal import estimate_text, table, text

_TASKS_SHOWN = 3


def simulate_summary(result: SimulateResult, report: Path) -> Iterator[RenderableType]:
    resumed = f", {result.resumed:,} of them from an earlier run" * bool(result.resumed)
    yield text(f"{numbers.counted(result.summary.conversations, 'simulated conversation')}{resumed}.", "bold")
    yield _outcomes(result.agents)
    if names := list(dict.fromkeys(n for one in result.agents for n, found in one.timing.items() if found.n)):
        timing = table("", *(one.agent for one in result.agents))
        for name in names:
            found = (one.timing.get(name, Estimate(reason="no call")) for one in result.agents)
            timing.add_row(
                wording.label(name),
                *(estimate_text(one, "share" if name.endswith("_rate") else "s") for one in found),
            )
        yield ""
        yield timing
    if unrewarded := sum(
        one.end_reasons.get(reason, 0) for one in result.agents for reason in NOT_THE_AGENTS
    ):
        yield text(f"{unrewarded:,} have no reward, as the caller or a service was at fault.", "yellow")
    yield from (text(wording.spent(model, usage)) for model, usage in result.spent.items())
    yield from bills(result)
    yield text("Report: ", "bold") + text(report.absolute().as_uri())
    yield text('Next: "secondear audit", or "secondear gate --baseline AGENT --candidate AGENT".', "dim")


def _outcomes(agents: Sequence[AgentStanding]) -> RenderableType:
    has_rewards = any(one.reward.value is not None for one in agents)
    rows = table("Agent", "Ended by", *(("Reward (95% interval)", "Failed on") if has_rewards else ()))
    for one in agents:
        endings = ", ".join(f"{reason} {count:,}" for reason, count in one.end_reasons.items())
        failed, more = ", ".join(one.failed_tasks[:_TASKS_SHOWN]), len(one.failed_tasks) - _TASKS_SHOWN
        if more > 0:
            failed += f" and {more:,} more"
        rewards = (estimate_text(one.reward, "share"), text(failed)) if has_rewards else ()
        rows.add_row(text(one.agent), text(endings), *rewards)
    return rows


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
        f"{numbers.counted(count, 'task')}, and an agent that only talks earns 0 on {talked:,}.",
        "green" if check.ok else "red",
    )
