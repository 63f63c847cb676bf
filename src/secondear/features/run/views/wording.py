"""A run's summary in sentences, for the terminal and the report."""

from secondear.features.run.views import outcomes
from secondear.pipeline.run_result import JudgeBill
from secondear.pipeline.summary.judge_health import JudgeHealth
from secondear.pipeline.summary.summary import Summary
from secondear.records.spending import dollars
from secondear.render.numbers import counted

_UNCHECKED_IN_HEADLINE = 3
_SIDE_BASES = {"call": "how each call opens and runs", "batch": "a voice that recurs in other calls"}


def headline(summary: Summary, failed: int = 0) -> str:
    calls = counted(summary.conversations, "conversation" if "text" in summary.layouts else "call")
    bad_news = outcomes.sentences(summary, calls)
    if summary.with_faults or summary.needs_review:
        sentences = [f"{summary.with_faults:,} of {calls} had a fault."]
    elif not summary.checked:
        sentences = [f"Nothing could be checked in {calls}."]
    elif bad_news:
        sentences = ["The automatic checks do not show why."]
    elif summary.unchecked or failed:
        sentences = [f"The checks that ran on {calls} found no fault."]
    else:
        sentences = [f"No faults found in {calls}."]
    if summary.needs_review:
        task = "listen" if summary.audio_s else "check"
        sentences.append(f"{counted(summary.needs_review, 'needs', 'need')} a person to {task}.")
    if summary.unchecked:
        named = [check.what for check in summary.unchecked[:_UNCHECKED_IN_HEADLINE]]
        if more := len(summary.unchecked) - len(named):
            named.append(f"and {more:,} more")
        sentences.append(f"Could not be checked in full: {'; '.join(named)}.")
    if failed:
        sentences.append(f"{counted(failed, 'item')} could not be read or scored.")
    return " ".join([*bad_news, *sentences])


def unchecked(summary: Summary) -> list[str]:
    """Says of each check that was missed how often, and why."""
    return [
        f"Not checked in {check.conversations:,} of {summary.conversations:,}: {check.what}. "
        + " ".join(check.reasons)
        for check in summary.unchecked
    ]


def agent_sides(summary: Summary) -> list[str]:
    """Says how the agent's side was decided, in the calls where nobody stated it."""
    lines = []
    for count in summary.sides:
        calls = counted(count.calls, "call")
        why = _SIDE_BASES.get(count.basis)
        if count.place == "mixed" and why:
            lines.append(f"The voices of {calls} in mono were told apart, and the agent was picked by {why}.")
        elif count.place == "mixed":
            lines.append(
                f"The voices of {calls} in mono were told apart, but which is the agent is assumed. "
                "A timed transcript or --transcribe can settle it."
            )
        elif why:
            lines.append(f"The agent is on the {count.place} in {calls}, going by {why}.")
        elif count.basis == "assumed":
            lines.append(
                f"The agent is assumed to be on the right in {calls} with too little evidence. "
                "State the side with --agent-channel."
            )
    return lines


def bill(health: JudgeHealth, cost: JudgeBill) -> str:
    failed = f", failed on {health.failed:,}" if health.failed else ""
    left_out = f", left out {health.not_applicable:,} as not applicable" if health.not_applicable else ""
    now = f" ({dollars(cost.this_run.cost_usd)} in this run)" if cost.this_run != cost.all_runs else ""
    return (
        f"Scored {health.scored:,}{failed}{left_out}. Cost: {dollars(cost.all_runs.cost_usd)}{now}. "
        f"People would have needed {cost.people_hours:,.1f} h, about {dollars(cost.people_usd)}."
    )
