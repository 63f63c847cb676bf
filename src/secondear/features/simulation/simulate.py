"""Simulated callers talk to agents, and the state of the world says whether the task got done."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from secondear.domains.domain import read_domain
from secondear.domains.reward import VERIFIED
from secondear.domains.tasks import Task
from secondear.domains.user_code import Function
from secondear.features.simulation.analysis import AgentStanding, standings
from secondear.features.simulation.call_setup import CallOptions, phone_for
from secondear.features.simulation.candidates import Candidate, GivenAgent, candidate_of
from secondear.features.simulation.domain_commands import without_drafts
from secondear.features.simulation.grid import TrialGrid
from secondear.features.simulation.personas import read_personas
from secondear.features.simulation.run_trials import TrialRunner
from secondear.features.simulation.trials import Setting
from secondear.features.simulation.unrewarded import leave_unrewarded
from secondear.features.simulation.voice.dialing import VoiceAgent
from secondear.formats.pattern_files import read_languages
from secondear.llm.pool import Pool
from secondear.pipeline.batch_run import BatchRun, ModelOptions, panel_of
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.pipeline.run_result import RunResult
from secondear.pipeline.sources import Incoming
from secondear.records.errors import InputError
from secondear.records.planned import PLANNED
from secondear.records.progress import OnProgress, quietly
from secondear.records.reply import Usage
from secondear.records.selection import Selection
from secondear.records.settings import overridden
from secondear.records.spending import Confirm, spending_for
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, as_paths

_MOST_CONVERSATIONS = 1_000_000
_UNVERIFIED = "The agent has a back end of its own, so there is no reward without --verify."
_DEAF = (
    "The caller said its lines without hearing the agent's words. Add --transcribe to have it answer "
    "what is asked."
)


@dataclass(frozen=True, kw_only=True)
class SimulateResult(RunResult):
    agents: list[AgentStanding]
    resumed: int  # conversations that an earlier run had finished
    spent: dict[str, Usage]  # on callers and agents in this run, by model
    warnings: list[str]


def simulate(
    *,
    domain: PathLike = "retail",
    agent: Sequence[GivenAgent] | GivenAgent = "reference",
    prompt: PathLike | None = None,
    caller: str = "scripted",
    persona: Sequence[PathLike] | PathLike = (),
    suite: Sequence[PathLike] | PathLike = (),
    tasks: int | None = None,
    task: Sequence[str] | str = (),
    trials: int = 1,
    degrade: bool = False,
    max_steps: int | None = None,
    max_tokens: int | None = None,
    max_errors: int | None = None,
    prepare: str | Callable[..., Any] | None = None,
    verify: str | Callable[..., Any] | None = None,
    calls: CallOptions | None = None,
    judge: Sequence[str] | str = "builtin",
    rubric: Sequence[PathLike] | PathLike = (),
    judge_tools: bool = False,
    seed: int = 0,
    concurrency: int | None = None,
    timeout: float | None = None,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    workspace: PathLike | None = None,
    on_progress: OnProgress = quietly,
) -> SimulateResult:
    """Plays each agent on each task with each persona, and then measures and judges as `run` does.

    A conversation that an earlier call finished is not played again.
    """
    space = Workspace(workspace)
    loaded_domain = read_domain(os.fspath(domain))
    settings = space.settings
    judges = as_list(judge)
    pipeline = Pipeline.of(space, ScoringOptions(judges=judges), on_progress)
    spending = spending_for(
        settings.judging, {"concurrency": concurrency, "timeout_s": timeout}, max_cost, False, confirm
    )
    pool = Pool(spending, settings.prices)
    limits = overridden(
        settings.simulation, {"max_steps": max_steps, "max_tokens": max_tokens, "max_errors": max_errors}
    )
    given = [agent] if isinstance(agent, str) or callable(agent) else agent
    candidates = []
    for given_agent in given:
        candidate = candidate_of(given_agent, loaded_domain, pool, limits, Path(prompt) if prompt else None)
        candidates.append(candidate)
        if degrade:
            candidates.extend(candidate.degraded())
    usable, warnings = without_drafts(loaded_domain.tasks(as_paths([suite])))
    by_voice = [candidate.agent for candidate in candidates if isinstance(candidate.agent, VoiceAgent)]
    if (by_voice or (calls and calls != CallOptions())) and len(by_voice) < len(candidates):
        raise InputError(
            "Options for calls need voice agents, and a run cannot mix those with agents that take text"
        )
    phone = None
    if by_voice:
        is_remote = any(not voice_agent.model for voice_agent in by_voice)
        phone = phone_for(
            space, calls or CallOptions(), needs_ears=is_remote and bool(verify or caller != "scripted")
        )
        if is_remote and not verify:
            warnings.append(_UNVERIFIED)
        if is_remote and not phone.ears:
            warnings.append(_DEAF)
    setting = Setting(
        domain=loaded_domain,
        pool=pool,
        caller=None if caller == "scripted" else pool.model(caller, "--caller", "scripted, "),
        prepare=_hook(prepare, "--prepare", "session"),
        verify=_hook(verify, "--verify", "session", "messages"),
        phone=phone,
        seed=seed,
        languages=read_languages(space.folder / "languages"),
    )
    grid = TrialGrid(
        setting=setting,
        candidates=_distinct(candidates),
        tasks=_chosen(usable, as_list(task), tasks, warnings),
        personas=read_personas(as_paths([persona])),
        trials=trials,
    )
    if trials < 1 or len(grid) > _MOST_CONVERSATIONS:
        raise InputError(
            f"--trials must be 1 or more, and a run may hold up to {_MOST_CONVERSATIONS:,} conversations"
        )
    model_options = ModelOptions(
        rubrics=as_paths([rubric]), tools_of=loaded_domain.source if judge_tools else None
    )
    panel = panel_of(space, judges, model_options, bool(phone), spending)

    runner = TrialRunner(space=space, grid=grid, masker=pipeline.scoring.masker, on_progress=on_progress)
    plans = runner.plans()
    spending.announce(plans)
    runner.play()
    warnings += leave_unrewarded(space, grid)
    has_url = any(
        "://" in candidate.family or candidate.family.startswith(("vapi:", "sip:"))
        for candidate in candidates
    )
    if runner.resumed and has_url:
        warnings.append(
            "What runs at a URL cannot be seen to change. For a new version, use --agent NAME=URL with a "
            "new name."
        )

    remaining = spending.after(pool.budget.spent_usd)
    job = BatchRun(
        pipeline=pipeline,
        judges=judges,
        spending=remaining,
        panel=replace(panel, spending=remaining) if panel else None,
        also_shown=[VERIFIED, PLANNED],
    )
    pages = ([scored.conversation for scored in space.scored(keys, ())] for keys in runner.pages_of_keys())
    result = job.carry_out(
        Incoming(pages=pages, count=len(grid), has_audio=bool(phone), from_workspace=True), Selection()
    )
    return SimulateResult(
        **vars(replace(result, failed=runner.failed + result.failed, plans=plans + result.plans)),
        agents=standings(result.conversations),
        resumed=runner.resumed,
        spent=dict(pool.usage),
        warnings=warnings + runner.warnings,
    )


def _hook(given: str | Callable[..., Any] | None, option: str, *optional: str) -> Function | None:
    if given is None:
        return None
    function = Function.of(given, option)
    function.require_parameters(option, "the task", *optional)
    return function


def _distinct(candidates: Sequence[Candidate]) -> Sequence[Candidate]:
    if not candidates:
        raise InputError("Name an agent, as in --agent reference")
    name, count = Counter(candidate.name for candidate in candidates).most_common(1)[0]
    if count > 1:
        raise InputError(f'Two agents are called "{name}"; tell them apart with --agent NAME=AGENT')
    return candidates


def _chosen(
    tasks: Sequence[Task], ids: Sequence[str], count: int | None, warnings: list[str]
) -> Sequence[Task]:
    known = [task.id for task in tasks]
    for name in ids:
        if name not in known:
            raise InputError(f'--task "{name}" is not known; use one of {", ".join(known[:50])}')
    chosen = [task for task in tasks if not ids or task.id in ids]
    if count is not None and count < 1:
        raise InputError("--tasks must be 1 or more")
    if count and count > len(chosen):
        warnings.append(f"There are only {len(chosen):,} tasks; --trials plays each again.")
    return chosen[:count]
