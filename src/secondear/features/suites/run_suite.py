"""Testing an agent on a suite of tasks."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from secondear.domains.suite import read_suite, suite_path
from secondear.features.simulation.call_setup import CallOptions
from secondear.features.simulation.candidates import GivenAgent
from secondear.features.simulation.grid_setup import PlayOptions, candidates_for, grid_for
from secondear.features.simulation.paying import pool_for
from secondear.features.simulation.task_choice import chosen_tasks
from secondear.features.suites.criteria import CriteriaJudge
from secondear.features.suites.refusals import SKIPPABLE, capabilities_of, checkable
from secondear.features.suites.reports import junit_report, markdown_summary
from secondear.features.suites.stages import play_and_store
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.reply import Usage
from secondear.records.spending import Confirm
from secondear.records.suite_run import SuiteRun
from secondear.render.pages import write_text
from secondear.store import suite_runs as stored_runs
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, chosen_from


@dataclass(frozen=True, kw_only=True)
class SuiteResult(SuiteRun):
    spent: dict[str, Usage]  # by model
    warnings: list[str]


def run_suite(
    suite: PathLike,
    *,
    agent: GivenAgent,
    trials: int = 1,
    fail_under: float = 1.0,
    junit: PathLike | None = None,
    markdown: PathLike | None = None,
    task: Sequence[str] | str = (),
    tasks: int | None = None,
    skip: Sequence[str] | str = (),
    judge: str | None = None,
    domain: PathLike | None = None,
    prompt: PathLike | None = None,
    caller: str = "scripted",
    persona: Sequence[PathLike] | PathLike = (),
    max_steps: int | None = None,
    max_tokens: int | None = None,
    max_errors: int | None = None,
    prepare: str | Callable[..., Any] | None = None,
    verify: str | Callable[..., Any] | None = None,
    calls: CallOptions | None = None,
    seed: int = 0,
    concurrency: int | None = None,
    timeout: float | None = None,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    workspace: PathLike | None = None,
    on_progress: OnProgress = quietly,
) -> SuiteResult:
    """Plays every task against the agent, and says of each whether it passed. Nothing is ever reused.

    The run passes if at least the share `fail_under` of its tasks do.
    """
    if not 0 <= fail_under <= 1:
        raise InputError("--fail-under must be a share from 0 to 1, such as 0.9")
    skipped = chosen_from(SKIPPABLE, skip, "--skip") if skip else []
    for file in filter(None, (junit, markdown)):
        _make_room_for(Path(file))
    space = Workspace(workspace)
    loaded = read_suite(os.fspath(suite), os.fspath(domain) if domain else None)
    wanted, warnings = chosen_tasks([written.task for written in loaded.tasks], as_list(task), tasks)
    pool = pool_for(
        space.settings, concurrency=concurrency, timeout_s=timeout, max_cost_usd=max_cost, confirm=confirm
    )
    options = PlayOptions(
        prompt=prompt,
        caller=caller,
        persona=persona,
        trials=trials,
        max_steps=max_steps,
        max_tokens=max_tokens,
        max_errors=max_errors,
        prepare=prepare,
        verify=verify,
        calls=calls or CallOptions(),
        seed=seed,
    )
    (candidate,) = candidates_for(space, [agent], loaded.domain, pool, options)
    pipeline = Pipeline.of(space, ScoringOptions(judges=["builtin"]), on_progress)
    capabilities = capabilities_of(
        loaded, candidate, pipeline, has_hook=verify is not None, has_judge=bool(judge)
    )
    chosen = checkable(loaded.as_written(wanted), skipped, capabilities, warnings)
    criteria_judge = None
    if judge and any(chosen_task.criteria for chosen_task in chosen):
        criteria_judge = CriteriaJudge.of(space, judge, chosen, pool.spending)
    if capabilities.by_voice and not options.calls.event:  # a chance barge-in could cut off expected words
        options = replace(options, calls=replace(options.calls, event=["none"]))
    checks_words = any(map(capabilities.needs_words, chosen))
    grid = grid_for(space, [candidate], chosen, loaded.domain, pool, options, checks_words)

    checks_database = capabilities.has_database and "expect" not in skipped
    run = play_and_store(
        pipeline, grid, str(loaded.path), fail_under, criteria_judge, checks_database, warnings
    )
    spent = dict(pool.usage)
    if criteria_judge:
        spent[f"{judge}, as the judge"] = criteria_judge.usage
    result = SuiteResult(**vars(run), spent=spent, warnings=warnings)
    if junit:
        write_text(Path(junit), junit_report(result))
    if markdown:
        write_text(Path(markdown), markdown_summary(result, warnings))
    return result


def suite_runs(
    suite: PathLike | None = None, *, limit: int = 20, workspace: PathLike | None = None
) -> list[SuiteRun]:
    """Lists the stored runs, of one suite or of all, newest first."""
    space = Workspace(workspace)
    if not space.has_database:
        return []
    with space.database.reading() as db:
        return stored_runs.newest_first(db, str(suite_path(os.fspath(suite))) if suite else None, limit)


def _make_room_for(file: Path) -> None:
    """Refuses a report's path before any call is made, rather than after all of them."""
    if file.is_dir():
        raise InputError(f"{file} is a folder; give the name of a file")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}") from error
