"""Drafting a suite from an agent's prompt and tools."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from secondear.domains.domain import read_text
from secondear.features.suite_drafts.agent_files import read_tools, statements_of
from secondear.features.suite_drafts.assembling import RuleCoverage, coverage, distinct_tasks, suite_text
from secondear.features.suite_drafts.replies import Drafted, ReplyReader
from secondear.features.suite_drafts.requests import Request, requests_for
from secondear.llm.faults import Fault, Unanswered
from secondear.llm.models import ModelName
from secondear.llm.pool import check_model
from secondear.llm.prompt import BYTES_PER_TOKEN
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
    prompt_text = read_text(Path(prompt).expanduser())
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
    tasks, rows = distinct_tasks(drafts)
    untestable = {number for draft in drafts for number in draft.not_rules}
    rules, not_rules = coverage(statements, tasks, untestable)
    is_whole = len(drafts) == len(readers)
    if is_whole:
        if not tasks:
            raise InputError(f"{writer} wrote no usable task. {rows} Try another --model or --seed.")
        _check_out(file, overwrite, [])  # it may have appeared meanwhile
        write_text(file, suite_text(tasks, rules, known_tools))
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
        warnings=list(_unused_reply_warnings(answers)),
    )


def _unused_reply_warnings(answers: StoredAnswers) -> Iterator[str]:
    for lines in answers.unclaimed.values():
        for line in lines:
            why = line.problem or "it answers no request; give the same files and options as before"
            yield f"{line.place} was not used: {why}."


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
