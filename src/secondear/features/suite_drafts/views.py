"""A drafted suite in words."""

from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType

from secondear.features.suite_drafts.generate import GeneratedSuite
from secondear.records.spending import dollars
from secondear.render.terminal import table, text


def generated_summary(suite: GeneratedSuite) -> Iterator[RenderableType]:
    if suite.file is None:
        yield text("The suite is not written yet. Every usable reply so far is kept.", "bold")
        if suite.unanswered:
            yield text(
                f"Requests without a reply: {suite.unanswered:,}. Have those in the --requests file "
                "answered, and run the same command with --replies FILE."
            )
        else:
            yield text("Run the same command again to ask only for what is missing.")
        return
    kinds = ", ".join(f"{kind.replace('_', ' ')}: {n}" for kind, n in Counter(suite.tasks.values()).items())
    yield text(f"Model-written tasks in {suite.file}: {len(suite.tasks):,} ({kinds}).", "bold")
    if suite.rows.left_out:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in suite.rows.left_out.items())
        yield text(f"Tasks left out: {suite.rows.read - suite.rows.used:,} ({reasons}).", "yellow")
    coverage = table("", "Rule in the prompt", "Tasks")
    for rule in suite.rules:
        tasks = text(", ".join(rule.tasks)) if rule.tasks else text("no task", "red")
        coverage.add_row(text(rule.number), text(rule.rule), tasks)
    yield coverage
    covered = sum(bool(rule.tasks) for rule in suite.rules)
    yield text(f"By the model's own account, {covered:,} of {len(suite.rules):,} rules have a task.")
    for statement in suite.not_rules:
        yield text(f"Not taken for a rule: {statement}", "dim")
    if suite.cost_usd:
        yield text(f"Cost: {dollars(suite.cost_usd)}.")
    yield text(f'Read the tasks, then run "secondear test {suite.file} --agent AGENT --judge MODEL".')
