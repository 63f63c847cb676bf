"""Drafting a suite from an agent's prompt and tools."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import tomli_w

from secondear.features.suite_drafts.agent_files import read_text, read_tools, statements_of
from secondear.features.suite_drafts.replies import Drafted, ReplyReader
from secondear.features.suite_drafts.requests import Request, requests_for
from secondear.llm.faults import Fault
from secondear.llm.file_answers import Unanswered
from secondear.llm.models import ModelName
from secondear.llm.pool import check_model
from secondear.llm.prompt import BYTES_PER_TOKEN, Tool
from secondear.pipeline.stored_answers import StoredAnswers
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.reply import Usage
from secondear.records.result import Result
from secondear.records.row_counts import RowCounts
from secondear.records.spending import Confirm, RequestFiles, Spending, spending_for
from secondear.render.pages import write_text
from secondear.runtime.tasks import run_to_end
from secondear.workspace import PathLike, Workspace

_OUTPUT_TOKENS = 1500  # of one reply, for the estimate
_HEADER = """\
# These tasks are model-written, from the agent's prompt. Read them before you rely on them.
# Run them with "secondear test FILE --agent AGENT --judge MODEL".
"""


@dataclass(frozen=True, kw_only=True)
class RuleCoverage:
    number: int
    rule: str
    tasks: list[str]


@dataclass(frozen=True, kw_only=True)
class GeneratedSuite(Result):
    file: Path | None  # None until every request has a usable reply
    written_by: str
    tasks: dict[str, str]  # each task's kind, by its id
    rules: list[RuleCoverage]
    not_rules: list[str]  # the statements that the model says no call could test
    rows: RowCounts  # the tasks that the model wrote
    unanswered: int  # requests that wait for --replies
    cost_usd: float | None
    failed: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def generate_suite(
    *,
    prompt: PathLike,
    model: str,
    out: PathLike,
    tools: PathLike | None = None,
    overwrite: bool = False,
    seed: int = 0,
    requests: PathLike | None = None,
    replies: PathLike | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    workspace: PathLike | None = None,
) -> GeneratedSuite:
    """Has a model draft tasks from the prompt in a file, and says which of its rules each task covers.

    Usable replies are kept in the workspace, so a second call asks only for what is missing.
    """
    file = Path(out).expanduser()
    _check_out(file, overwrite, [prompt, tools, requests, replies])
    prompt_text = read_text(Path(prompt).expanduser(), "--prompt")
    statements = statements_of(prompt_text)
    if not statements:
        raise InputError(f"{prompt} has no sentences; give --prompt the agent's system prompt as text.")
    known_tools = read_tools(Path(tools).expanduser()) if tools else []
    space = Workspace(workspace)
    spending = spending_for(space.settings.judging, {"concurrency": concurrency}, max_cost, False, confirm)
    spending = replace(spending, files=RequestFiles.of(requests, replies))
    writer = ModelName.parse(model, "--model")
    check_model(writer, space.settings.prices, spending)
    written_by = f"model: {writer}"
    by_name = {tool.name: tool for tool in known_tools}
    readers = [
        ReplyReader(request=request, statements=statements, tools=by_name, written_by=written_by)
        for request in requests_for(prompt_text, statements, known_tools, seed)
    ]
    answers = StoredAnswers(space, writer, spending)
    _announce(answers, [reader.request for reader in readers], spending)
    outcomes = run_to_end(_ask_all(answers, readers))
    answers.write_open_requests()

    drafts = [outcome for outcome in outcomes if isinstance(outcome, Drafted)]
    tasks, rows = _distinct(drafts)
    rules, not_rules = _coverage(statements, tasks, {n for draft in drafts for n in draft.not_rules})
    is_whole = len(drafts) == len(readers)
    if is_whole:
        if not tasks:
            raise InputError(f"{writer} wrote no usable task. {rows} Try another --model or --seed.")
        _check_out(file, overwrite, [])  # it may have appeared meanwhile
        write_text(file, _suite_text(tasks, rules, known_tools))
    return GeneratedSuite(
        file=file if is_whole else None,
        written_by=written_by,
        tasks={task["id"]: task["kind"] for task in tasks},
        rules=rules,
        not_rules=not_rules,
        rows=rows,
        unanswered=len(answers.open),
        cost_usd=None if spending.files else Usage.total(answers.pool.usage.values()).cost_usd,
        failed=[outcome for outcome in outcomes if isinstance(outcome, Failure)],
        warnings=[
            f"{line.place} was not used: "
            f"{line.problem or 'it answers no request; give the same files and options as before'}."
            for lines in answers.unclaimed.values()
            for line in lines
        ],
    )


def _check_out(file: Path, overwrite: bool, others: Sequence[PathLike | None]) -> None:
    if file.is_dir():
        raise InputError(f"{file} is a folder; give --out the name of a file, such as suite.toml.")
    paths = [Path(path).expanduser().resolve() for path in (file, *others) if path]
    if len(set(paths)) < len(paths):
        raise InputError("One file is named twice; give --out and each other option a file of its own.")
    if file.exists() and not overwrite:
        raise InputError(
            f"{file} is there already, and may have been edited; name another file, or add --overwrite."
        )


def _announce(answers: StoredAnswers, requests: Sequence[Request], spending: Spending) -> None:
    due = [request.prompt for request in requests if not answers.stored_reply(request.prompt)]
    usage = Usage(
        input_tokens=sum(prompt.size_bytes for prompt in due) // BYTES_PER_TOKEN,
        output_tokens=len(due) * _OUTPUT_TOKENS,
    )
    spending.announce([answers.pool.plan("the writer of tasks", answers.model, len(due), usage)])


async def _ask_all(answers: StoredAnswers, readers: Sequence[ReplyReader]) -> list[Drafted | Failure | None]:
    """None stands for a request that waits for a reply file."""

    async def ask(reader: ReplyReader) -> Drafted | Failure | None:
        try:
            drafted = await answers.ask(reader.request.prompt, reader.read)
        except Unanswered:
            return None
        except Fault as fault:
            return Failure(source=reader.request.subject, error=str(fault))
        return drafted or Failure(source=reader.request.subject, error="The reply was not a list of tasks.")

    async with answers.pool:
        return await asyncio.gather(*map(ask, readers))


def _distinct(drafts: Sequence[Drafted]) -> tuple[list[dict[str, Any]], RowCounts]:
    """Leaves out repeated tasks, and gives each of the others an id of its own."""
    left_out = Counter(reason for draft in drafts for reason in draft.left_out)
    by_content: dict[str, dict[str, Any]] = {}
    ids = set()
    for task in (task for draft in drafts for task in draft.tasks):
        content = repr([item for item in task.items() if item[0] not in ("id", "kind", "goal", "covers")])
        if content in by_content:
            left_out["it repeats another task"] += 1
            earlier = by_content[content]
            earlier["covers"] = list(dict.fromkeys([*earlier.get("covers", ()), *task.get("covers", ())]))
            continue
        id = task["id"]
        number = 1
        while id in ids:
            number += 1
            id = f"{task['id']}-{number}"
        ids.add(id)
        by_content[content] = task | {"id": id}
    rows = RowCounts(read=len(ids) + left_out.total(), used=len(ids), left_out=dict(left_out))
    return list(by_content.values()), rows


def _coverage(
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


def _suite_text(tasks: Sequence[dict[str, Any]], rules: Sequence[RuleCoverage], tools: Sequence[Tool]) -> str:
    uncovered = ("".join(filter(str.isprintable, rule.rule)) for rule in rules if not rule.tasks)
    gaps = "".join(f"# No task covers: {rule}\n" for rule in uncovered)
    described = {
        tool.name: {
            "description": tool.description,
            "parameters": _without_nulls(tool.parameters),
            "error": "This task gives the tool no result.",
        }
        for tool in tools
    }
    document = {"tasks": tasks, "tools": described} if tools else {"tasks": tasks}
    return f"{_HEADER}{gaps}\n{tomli_w.dumps(document)}"


def _without_nulls(schema: Any) -> Any:
    """TOML has no null, which a schema may give as a default."""
    if isinstance(schema, dict):
        return {name: _without_nulls(value) for name, value in schema.items() if value is not None}
    if isinstance(schema, list):
        return [_without_nulls(value) for value in schema if value is not None]
    return schema
