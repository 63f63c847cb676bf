"""A simulation, and a domain's check, in the terminal."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import RenderableType

from secondear.features.run.views.terminal import bills
from secondear.features.simulation.analysis import AgentStanding
from secondear.features.simulation.domain_commands import DomainCheck
from secondear.features.simulation.endings import NOT_THE_AGENTS
from secondear.features.simulation.simulate import SimulateResult
from secondear.features.simulation.task_choice import some_ids
from secondear.records.estimate import Estimate
from secondear.render import numbers, wording
from secondear.render.terminal import estimate_text, table, text

_TASKS_SHOWN = 3


def simulate_summary(result: SimulateResult, report: Path) -> Iterator[RenderableType]:
    resumed = f", {result.resumed:,} of them from an earlier run" if result.resumed else ""
    yield text(f"{numbers.counted(result.summary.conversations, 'simulated conversation')}{resumed}.", "bold")
    yield _outcomes(result.agents)
    for standing in result.agents:
        if standing.reward.value == 0:
            yield text(
                f"{standing.agent} got no task done: its reward is 0%. To see why each task failed, and to "
                'have CI fail on it, run "secondear test".',
                "red",
            )
    yield from _timing(result.agents)
    unrewarded = sum(
        standing.end_reasons.get(reason, 0) for standing in result.agents for reason in NOT_THE_AGENTS
    )
    if unrewarded:
        yield text(f"{unrewarded:,} have no reward, as the caller or a service was at fault.", "yellow")
    yield from (text(wording.spent(model, usage)) for model, usage in result.spent.items())
    yield from bills(result)
    yield text("Report: ", "bold") + text(report.absolute().as_uri())
    yield text('Next: "secondear audit", or "secondear gate --baseline AGENT --candidate AGENT".', "dim")


def _timing(agents: Sequence[AgentStanding]) -> Iterator[RenderableType]:
    """Yields a table of the timing metrics that any agent has, or nothing if there were no calls."""
    names: list[str] = []
    for standing in agents:
        names += [name for name, estimate in standing.timing.items() if estimate.n and name not in names]
    if not names:
        return
    timing = table("", *(standing.agent for standing in agents))
    for name in names:
        estimates = [standing.timing.get(name, Estimate(reason="no call")) for standing in agents]
        unit: numbers.Unit = "share" if name.endswith("_rate") else "s"
        timing.add_row(wording.label(name), *(estimate_text(estimate, unit) for estimate in estimates))
    yield ""
    yield timing


def _outcomes(agents: Sequence[AgentStanding]) -> RenderableType:
    has_rewards = any(standing.reward.value is not None for standing in agents)
    rows = table("Agent", "Ended by", *(("Reward (95% interval)", "Failed on") if has_rewards else ()))
    for standing in agents:
        endings = ", ".join(f"{reason} {count:,}" for reason, count in standing.end_reasons.items())
        failed = some_ids(standing.failed_tasks, _TASKS_SHOWN)
        rewards = (estimate_text(standing.reward, "share"), text(failed)) if has_rewards else ()
        rows.add_row(text(standing.agent), text(endings), *rewards)
    return rows


def check_summary(check: DomainCheck) -> Iterator[RenderableType]:
    for task_check in check.tasks:
        yield from (text(f"{task_check.task}: ", "red") + text(problem) for problem in task_check.problems)
    rewarded = [task_check for task_check in check.tasks if task_check.solution_reward is not None]
    solved = sum(task_check.solution_reward == 1 for task_check in rewarded)
    talked = sum(task_check.talker_reward == 0 for task_check in rewarded)
    sentences = [f"{check.domain} is {'sound' if check.ok else 'not sound'}."]
    if rewarded:
        sentences.append(
            f"The solution earns 1 on {solved:,} of {numbers.counted(len(rewarded), 'task')}, and an agent "
            f"that only talks earns 0 on {talked:,}."
        )
    if by_talk := sum(bool(task_check.talker_reward) and not task_check.problems for task_check in rewarded):
        sentences.append(f"Talk is enough for {numbers.counted(by_talk, 'task')}, where no tool is needed.")
    sound = [task_check for task_check in check.tasks if not task_check.problems]
    if unrewarded := sum(task_check.solution_reward is None for task_check in sound):
        sentences.append(
            f'Only "secondear test" checks {numbers.counted(unrewarded, "task")}, with no reward.'
        )
    yield text(" ".join(sentences), "green" if check.ok else "red")
