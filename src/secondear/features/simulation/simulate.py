"""Simulated callers talk to agents, and the state of the world says whether the task got done."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from secondear.domains.domain import read_domain
from secondear.domains.reward import VERIFIED
from secondear.features.simulation.analysis import AgentStanding, standings
from secondear.features.simulation.call_setup import CallOptions
from secondear.features.simulation.candidates import GivenAgent
from secondear.features.simulation.grid import TrialGrid
from secondear.features.simulation.grid_setup import PlayOptions, candidates_for, grid_for
from secondear.features.simulation.paying import left_for_judges, pool_for
from secondear.features.simulation.run_trials import TrialRunner
from secondear.features.simulation.task_choice import chosen_tasks
from secondear.features.simulation.unrewarded import leave_unrewarded
from secondear.features.simulation.voice.dialing import VoiceAgent
from secondear.pipeline.batch_run import BatchRun, ModelOptions, panel_of
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.pipeline.run_result import RunResult
from secondear.records.planned import PLANNED
from secondear.records.progress import OnProgress, quietly
from secondear.records.reply import Usage
from secondear.records.selection import Selection
from secondear.records.spending import Confirm
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, as_paths

_UNVERIFIED = 'The agent has a back end of its own, so a task with "expect" has no reward without --verify.'
_UNHEARD = '"must_tell" was not checked, as the words on the line were not transcribed. Add --transcribe.'
_ONLY_IN_TESTS = (
    "The tasks' must_not_tell, must_call, criteria, rules and limits are no part of the reward. To check "
    'them, run "secondear test".'
)
_UNSEEN_CHANGE = (
    "What runs at a URL cannot be seen to change. For a new version, use --agent NAME=URL with a new name."
)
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
    judges = as_list(judge)
    pipeline = Pipeline.of(space, ScoringOptions(judges=judges), on_progress)
    pool = pool_for(
        space.settings, concurrency=concurrency, timeout_s=timeout, max_cost_usd=max_cost, confirm=confirm
    )
    options = PlayOptions(
        prompt=prompt,
        caller=caller,
        persona=persona,
        trials=trials,
        degrade=degrade,
        max_steps=max_steps,
        max_tokens=max_tokens,
        max_errors=max_errors,
        prepare=prepare,
        verify=verify,
        calls=calls or CallOptions(),
        seed=seed,
    )
    given = [agent] if isinstance(agent, str) or callable(agent) else agent
    candidates = candidates_for(space, given, loaded_domain, pool, options)
    chosen, warnings = chosen_tasks(loaded_domain.tasks(as_paths([suite])), as_list(task), tasks)
    grid = grid_for(space, candidates, chosen, loaded_domain, pool, options)
    warnings += _unchecked_warnings(grid)
    model_options = ModelOptions(
        rubrics=as_paths([rubric]), tools_of=loaded_domain.source if judge_tools else None
    )
    panel = panel_of(space, judges, model_options, grid.setting.phone is not None, pool.spending)

    runner = TrialRunner(space=space, grid=grid, masker=pipeline.scoring.masker, on_progress=on_progress)
    plans = runner.plans()
    pool.spending.announce(plans)
    runner.play()
    warnings += leave_unrewarded(space, grid)
    if runner.resumed and any(candidate.is_remote for candidate in candidates):
        warnings.append(_UNSEEN_CHANGE)

    remaining = left_for_judges(pool)
    job = BatchRun(
        pipeline=pipeline,
        judges=judges,
        spending=remaining,
        panel=replace(panel, spending=remaining) if panel else None,
        also_shown=[VERIFIED, PLANNED],
    )
    result = job.carry_out(runner.stored_conversations(), Selection())
    return SimulateResult(
        **vars(replace(result, failed=runner.failed + result.failed, plans=plans + result.plans)),
        agents=standings(result.conversations),
        resumed=runner.resumed,
        spent=dict(pool.usage),
        warnings=warnings + runner.warnings,
    )


def _unchecked_warnings(grid: TrialGrid) -> Iterator[str]:
    agents = [candidate.agent for candidate in grid.candidates]
    remote = [agent for agent in agents if isinstance(agent, VoiceAgent) and not agent.model]
    phone = grid.setting.phone
    if remote and not grid.setting.verify and any(task.expect for task in grid.tasks):
        yield _UNVERIFIED
    if phone and not phone.transcriber and not all(agent.gives_words for agent in remote):
        yield _DEAF
        if any(task.must_tell for task in grid.tasks):
            yield _UNHEARD
    if any(task.has_test_checks for task in grid.tasks):
        yield _ONLY_IN_TESTS
