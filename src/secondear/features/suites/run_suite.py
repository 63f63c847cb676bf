"""Testing an agent on a suite of tasks."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from secondear.domains.suite import read_suite, suite_path
from secondear.features.simulation.call_setup import CallOptions
from secondear.features.simulation.candidates import GivenAgent
from secondear.features.simulation.domain_commands import without_drafts
from secondear.features.simulation.grid_setup import PlayOptions, candidates_for, chosen_tasks, grid_for
from secondear.features.suites.analysis import task_result
from secondear.features.suites.criteria import CriteriaJudge
from secondear.features.suites.refusals import SKIPPABLE, checkable, means_of
from secondear.features.suites.reports import junit_report, markdown_summary
from secondear.features.suites.stages import graded, play
from secondear.llm.pool import Pool
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.reply import Usage
from secondear.records.spending import Confirm, spending_for
from secondear.records.suite_run import SuiteRun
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
    usable, warnings = without_drafts([written.task for written in loaded.tasks])
    chosen_ids = {chosen.id for chosen in chosen_tasks(usable, as_list(task), tasks, warnings)}
    limits = {"concurrency": concurrency, "timeout_s": timeout}
    spending = spending_for(space.settings.judging, limits, max_cost, False, confirm)
    pool = Pool(spending, space.settings.prices)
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
    means = means_of(loaded, candidate, pipeline, has_hook=verify is not None, has_judge=bool(judge))
    chosen = checkable([w for w in loaded.tasks if w.task.id in chosen_ids], skipped, means, warnings)
    criteria_judge = None
    if judge and any(chosen_task.criteria for chosen_task in chosen):
        criteria_judge = CriteriaJudge.of(space, judge, chosen, spending)
    if means.by_voice and not options.calls.event:  # a chance barge-in could cut off the expected words
        options = replace(options, calls=replace(options.calls, event=["none"]))
    grid = grid_for(
        space, [candidate], chosen, loaded.domain, pool, options, any(map(means.needs_words, chosen))
    )

    started_at = datetime.now(UTC)
    path = str(loaded.path)
    with space.database.writing() as db:
        number = stored_runs.start(db, path, candidate.name, means.by_voice, started_at, fail_under)
    # Under a name of their own, this run's conversations are new, and no gate pools them with another's.
    this_run = replace(candidate, name=f"{candidate.name}@test{number}")
    grid = replace(grid, candidates=[this_run], setting=replace(grid.setting, is_test=True))
    played = play(pipeline, grid, criteria_judge, warnings)
    results = graded(pipeline, grid, played, criteria_judge, means.has_database and "expect" not in skipped)
    with space.database.writing() as db:
        earlier = stored_runs.latest_statuses(db, path, means.by_voice)
        task_results = [task_result(name, results[name], earlier.get(name)) for name in results]
        stored_runs.add_tasks(db, number, task_results)
    spent = dict(pool.usage)
    if criteria_judge:
        spent[f"{judge}, as the judge"] = criteria_judge.usage
    result = SuiteResult(
        number=number,
        suite=path,
        agent=candidate.name,
        by_voice=means.by_voice,
        started_at=started_at,
        fail_under=fail_under,
        tasks=task_results,
        spent=spent,
        warnings=warnings,
    )
    if junit:
        Path(junit).write_bytes(junit_report(result))
    if markdown:
        Path(markdown).write_text(markdown_summary(result, warnings), "utf-8")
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
