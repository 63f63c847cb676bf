"""Drafting challenges from a team's own domain, and keeping those that the target fails."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from secondear.audio.transcribe import Transcriber
from secondear.domains.domain import domain_folder, read_text
from secondear.features.challenges.challenge import run_challenge
from secondear.features.challenges.challenger import Challenger, NoReply
from secondear.features.challenges.own_agent import target_named
from secondear.features.challenges.planner import INSTRUCTIONS, Planner
from secondear.features.challenges.sets import add_to, challenges_in, set_file
from secondear.features.simulation.paying import left_for_judges, pool_for
from secondear.llm.models import ModelName
from secondear.llm.prompt import BYTES_PER_TOKEN
from secondear.records.challenge import AXES, Challenge
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.progress import OnProgress, Progress, quietly
from secondear.records.reply import Usage
from secondear.records.result import Result
from secondear.records.spending import Confirm, JudgePlan
from secondear.runtime.tasks import each_of, run_to_end
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import chosen_from

_MOST_DRAFTS = 1000
# Typical sizes, for cost estimates.
_TURNS = 4
_TOKENS_IN = 1000
_TOKENS_OUT = 500


@dataclass(frozen=True, kw_only=True)
class PlanResult(Result):
    set: str
    drafted: int
    kept: list[str]  # the ids of those that the target failed
    failed: list[Failure]


def plan_challenge(
    set: str,
    *,
    domain: PathLike,
    planner: str,
    agent: str,
    judge: str | None = None,
    axis: Sequence[str] | str = (),
    count: int = 5,
    prompt: PathLike | None = None,
    seed: int = 0,
    concurrency: int | None = None,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    workspace: PathLike | None = None,
    on_progress: OnProgress = quietly,
) -> PlanResult:
    """Drafts `count` for each axis. `domain` is a domain, or a text file that describes the business."""
    space = Workspace(workspace)
    settings = space.settings
    kept_file = set_file(space, set)
    if not 1 <= count <= _MOST_DRAFTS:
        raise InputError(f"--count must be from 1 to {_MOST_DRAFTS:,}")
    about = Path(domain) if Path(domain).is_file() else domain_folder(os.fspath(domain)) / "policy.md"
    pool = pool_for(settings, concurrency=concurrency, max_cost_usd=max_cost, confirm=confirm)
    pool.model(judge or planner, "--judge")  # a bad name is refused before the drafts are paid for
    target = Challenger(
        model=target_named(agent, pool),
        input="text",
        pool=pool,
        instructions=read_text(Path(prompt) if prompt else about),
        load_transcriber=partial(Transcriber.load, settings.transcribe_model),
    )
    writer = Planner(model=pool.model(planner, "--planner"), target=target, business=read_text(about))
    batch = fingerprint(INSTRUCTIONS, planner, target.fingerprint, writer.business, seed)[:8]
    drafts_file = kept_file.parent / "drafts" / f"{batch}.jsonl"  # so that a rerun pays for none twice
    axes = chosen_from(list(AXES), axis, "--axis")
    axis_by_id = {f"{name.lower()}-{batch}-{number}": name for number in range(count) for name in axes}
    drafts, failed = _drafted(writer, axis_by_id, drafts_file, on_progress)
    if not drafts:
        return PlanResult(set=set, drafted=0, kept=[], failed=failed)
    tried = run_challenge(
        drafts_file,
        agent=agent,
        judge=judge or planner,
        input="text",
        prompt=prompt or about,
        challenge=list(drafts),
        concurrency=concurrency,
        max_cost=left_for_judges(pool).max_cost_usd,
        confirm=confirm,
        workspace=space,
        on_progress=on_progress,
    )
    kept = [item.id for item in tried.runs[0].items if False in item.met and not item.is_empty]
    in_the_set = {challenge.id for challenge in challenges_in(kept_file)}
    for id in kept:
        if id not in in_the_set:
            add_to(kept_file, drafts[id])
    return PlanResult(set=set, drafted=len(drafts), kept=kept, failed=failed + tried.failed)


def _drafted(
    writer: Planner, axis_by_id: Mapping[str, str], file: Path, on_progress: OnProgress
) -> tuple[dict[str, Challenge], list[Failure]]:
    """Returns the wanted drafts by id, and the failures. Those that the file lacks are written into it."""
    pool = writer.target.pool
    drafts = {challenge.id: challenge for challenge in challenges_in(file)}
    due = [id for id in axis_by_id if id not in drafts]
    pool.spending.announce(_plans(writer, len(due)))
    failed = []

    async def draft(id: str) -> None:
        axis = axis_by_id[id]
        earlier = [challenge.scenario for challenge in drafts.values() if challenge.axis == axis]
        try:
            drafts[id] = await writer.draft(id, axis, earlier, seed=int(fingerprint(id)[:7], 16))
            add_to(file, drafts[id])
        except NoReply as problem:
            failed.append(Failure(source=id, error=str(problem)))
        on_progress(Progress("Drafting", len(axis_by_id.keys() & drafts) + len(failed), len(axis_by_id)))

    async def draft_all() -> None:
        async with pool:
            await each_of(due, draft, pool.spending.settings.concurrency)

    run_to_end(draft_all())
    return {id: challenge for id, challenge in drafts.items() if id in axis_by_id}, failed


def _plans(writer: Planner, drafts: int) -> list[JudgePlan]:
    tokens_in = _TOKENS_IN + len(writer.business) // BYTES_PER_TOKEN

    def plan(role: str, model: ModelName, requests: int) -> JudgePlan:
        usage = Usage(input_tokens=requests * tokens_in, output_tokens=requests * _TOKENS_OUT)
        return writer.target.pool.plan(role, model, requests, usage)

    plans = [plan("the planner", writer.model, drafts)]
    if isinstance(writer.target.model, ModelName):  # the cost of the user's own agent is not known
        plans.append(plan("the agent", writer.target.model, drafts * _TURNS))
    return plans
