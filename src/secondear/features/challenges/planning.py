"""Drafting challenges from a team's own domain, and keeping those that the target fails."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from secondear.audio.transcribe import Transcriber
from secondear.domains.domain import domain_folder, read_text
from secondear.features.challenges.challenge import run_challenge
from secondear.features.challenges.challenger import Challenger, Unanswered
from secondear.features.challenges.own_agent import target_named
from secondear.features.challenges.planner import INSTRUCTIONS, Planner
from secondear.features.challenges.sets import add_to, challenges_in, set_file
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.llm.prompt import BYTES_PER_TOKEN
from secondear.records.challenge import AXES
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.progress import OnProgress, Progress, quietly
from secondear.records.reply import Usage
from secondear.records.result import Result
from secondear.records.spending import Confirm, JudgePlan, spending_for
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
    spending = spending_for(settings.judging, {"concurrency": concurrency}, max_cost, False, confirm)
    pool = Pool(spending, settings.prices)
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
    drafts = {challenge.id: challenge for challenge in challenges_in(drafts_file)}
    wanted = {
        f"{name.lower()}-{batch}-{n}": name
        for n in range(count)
        for name in chosen_from(list(AXES), axis, "--axis")
    }
    due = [id for id in wanted if id not in drafts]
    failed = []
    business_tokens = len(writer.business) // BYTES_PER_TOKEN

    def plan(role: str, model: ModelName, requests: int) -> JudgePlan:
        usage = Usage(
            input_tokens=requests * (_TOKENS_IN + business_tokens), output_tokens=requests * _TOKENS_OUT
        )
        return pool.plan(role, model, requests, usage)

    plans = [plan("the planner", writer.model, len(due))]
    if isinstance(target.model, ModelName):  # the cost of the user's own agent is not known
        plans.append(plan("the agent", target.model, len(due) * _TURNS))
    spending.announce(plans)

    async def draft(id: str) -> None:
        try:
            earlier = [challenge.scenario for challenge in drafts.values() if challenge.axis == wanted[id]]
            drafts[id] = await writer.draft(id, wanted[id], earlier, int(fingerprint(id)[:7], 16))
            add_to(drafts_file, drafts[id])
        except Unanswered as problem:
            failed.append(Failure(source=id, error=str(problem)))
        on_progress(Progress("Drafting", len(wanted.keys() & drafts) + len(failed), len(wanted)))

    async def draft_all() -> None:
        async with pool:
            await each_of(due, draft, spending.settings.concurrency)

    run_to_end(draft_all())
    if not drafts:
        return PlanResult(set=set, drafted=0, kept=[], failed=failed)
    tried = run_challenge(
        drafts_file,
        agent=agent,
        judge=judge or planner,
        input="text",
        prompt=prompt or about,
        concurrency=concurrency,
        max_cost=spending.after(pool.budget.spent_usd).max_cost_usd,
        confirm=confirm,
        workspace=space,
        on_progress=on_progress,
    )
    broke = [
        item.id
        for item in tried.runs[0].items
        if False in item.met and not item.is_empty and item.id in wanted
    ]
    known = {challenge.id for challenge in challenges_in(kept_file)}
    for id in broke:
        if id not in known:
            add_to(kept_file, drafts[id])
    return PlanResult(set=set, drafted=len(wanted.keys() & drafts), kept=broke, failed=failed + tried.failed)
