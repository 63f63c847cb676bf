"""A run's summary in sentences, for the terminal and the report."""

from secondear.pipeline.run_result import JudgeBill
from secondear.pipeline.summary.judge_health import JudgeHealth
from secondear.pipeline.summary.summary import Summary
from secondear.records.spending import dollars
from secondear.render.numbers import counted

_SIDE_BASES = {"call": "how each call opens and runs", "batch": "a voice that recurs in other calls"}


def headline(summary: Summary) -> str:
    calls = counted(summary.conversations, "conversation" if "text" in summary.layouts else "call")
    if not summary.with_faults and not summary.needs_review:
        return f"No faults found in {calls}."
    faults = f"{summary.with_faults:,} of {calls} had a fault."
    review = counted(summary.needs_review, "needs", "need")
    return f"{faults} {review} a person to listen." if summary.needs_review else faults


def agent_sides(summary: Summary) -> list[str]:
    """Says how the agent's side was decided, in the calls where nobody stated it."""
    lines = []
    for count in summary.sides:
        calls = counted(count.calls, "call")
        why = _SIDE_BASES.get(count.basis)
        if count.place == "mixed" and why:
            lines.append(f"The voices of {calls} in mono were separated, and the agent was told by {why}.")
        elif count.place == "mixed":
            lines.append(
                f"The voices of {calls} in mono were separated, but which is the agent is assumed. "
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
    now = f" ({dollars(cost.this_run.cost_usd)} in this run)" if cost.this_run != cost.all_runs else ""
    return (
        f"Scored {health.scored:,}{failed}. Cost: {dollars(cost.all_runs.cost_usd)}{now}. "
        f"People would have needed {cost.people_hours:,.1f} h, about {dollars(cost.people_usd)}."
    )
