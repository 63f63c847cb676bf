"""Putting the drafted tasks together: without repeats, with the rules that they cover, and as TOML."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from secondear.features.suite_drafts.replies import Drafted
from secondear.formats.toml_writing import toml_text, without_nulls
from secondear.llm.prompt import Tool
from secondear.records.row_counts import RowCounts

_LABELS = ("id", "kind", "goal", "covers")  # tasks that differ only in these are the same test
_HEADER = """\
# These tasks are model-written, from the agent's prompt. Read them before you rely on them.
# Run them with "secondear test FILE --agent AGENT --judge MODEL".
"""


@dataclass(frozen=True, kw_only=True)
class RuleCoverage:
    number: int
    rule: str
    tasks: list[str]


def distinct_tasks(drafts: Sequence[Drafted]) -> tuple[list[dict[str, Any]], RowCounts]:
    """Leaves out repeated tasks, and gives each of the others an id of its own."""
    left_out = Counter(reason for draft in drafts for reason in draft.left_out)
    by_content: dict[str, dict[str, Any]] = {}
    ids: set[str] = set()
    for task in chain.from_iterable(draft.tasks for draft in drafts):
        content = repr({key: value for key, value in task.items() if key not in _LABELS})
        if content in by_content:
            left_out["it repeats another task"] += 1
            earlier = by_content[content]
            earlier["covers"] = list(dict.fromkeys([*earlier.get("covers", ()), *task.get("covers", ())]))
            continue
        id = _unused_id(task["id"], ids)
        ids.add(id)
        by_content[content] = task | {"id": id}
    rows = RowCounts(read=len(ids) + left_out.total(), used=len(ids), left_out=dict(left_out))
    return list(by_content.values()), rows


def _unused_id(wanted: str, taken: Collection[str]) -> str:
    id = wanted
    number = 1
    while id in taken:
        number += 1
        id = f"{wanted}-{number}"
    return id


def coverage(
    statements: Sequence[str], tasks: Sequence[dict[str, Any]], untestable: set[int]
) -> tuple[list[RuleCoverage], list[str]]:
    rules = []
    not_rules = []
    for number, statement in enumerate(statements, 1):
        ids = [task["id"] for task in tasks if statement in task.get("covers", ())]
        if ids or number not in untestable:
            rules.append(RuleCoverage(number=number, rule=statement, tasks=ids))
        else:
            not_rules.append(statement)
    return rules, not_rules


def suite_text(tasks: Sequence[dict[str, Any]], rules: Sequence[RuleCoverage], tools: Sequence[Tool]) -> str:
    uncovered = ("".join(filter(str.isprintable, rule.rule)) for rule in rules if not rule.tasks)
    gaps = "".join(f"# No task covers: {rule}\n" for rule in uncovered)
    described = {
        tool.name: {
            "description": tool.description,
            "parameters": without_nulls(tool.parameters),
            "error": "This task gives the tool no result.",
        }
        for tool in tools
    }
    document = {"tasks": tasks, "tools": described} if tools else {"tasks": tasks}
    return f"{_HEADER}{gaps}\n{toml_text(document)}"
