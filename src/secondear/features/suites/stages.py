"""The stages of a suite's run: playing, measuring and judging the conversations, and then grading them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime

from secondear.domains.canned_tools import with_canned_tools
from secondear.features.simulation.endings import TEST_FAULTS
from secondear.features.simulation.grid import TrialGrid
from secondear.features.simulation.paying import left_for_judges
from secondear.features.simulation.run_trials import TrialRunner
from secondear.features.simulation.trials import Played
from secondear.features.suites.analysis import task_result
from secondear.features.suites.criteria import CriteriaJudge
from secondear.features.suites.grading import Grader
from secondear.pipeline.pipeline import Pipeline
from secondear.records.selection import Selection
from secondear.records.suite_run import SuiteRun, TrialResult
from secondear.scorers.setup import ScorerSetup
from secondear.store import suite_runs

_RETRIES = 2
_CHATS_STORED_TOGETHER = 50


def play_and_store(
    pipeline: Pipeline,
    grid: TrialGrid,
    suite: str,
    fail_under: float,
    judge: CriteriaJudge | None,
    checks_database: bool,
    warnings: list[str],
) -> SuiteRun:
    """Takes the grid's one agent through every stage, and stores the results as a run of `suite`."""
    database = pipeline.space.database
    (candidate,) = grid.candidates
    by_voice = grid.setting.phone is not None
    started_at = datetime.now(UTC)
    with database.writing() as db:
        number = suite_runs.start(db, suite, candidate.name, by_voice, started_at, fail_under)
    # Under a name of their own, this run's conversations are new, and no gate pools them with another's.
    renamed = replace(candidate, name=f"{candidate.name}@test{number}")
    grid = replace(grid, candidates=[renamed], setting=replace(grid.setting, is_test=True))
    played = _play(pipeline, grid, judge, warnings)
    trials_by_task = _graded(pipeline, grid, played, judge, checks_database)
    with database.writing() as db:
        earlier = suite_runs.latest_statuses(db, suite, by_voice)
        tasks = [task_result(id, trials, earlier.get(id)) for id, trials in trials_by_task.items()]
        suite_runs.add_tasks(db, number, tasks)
    return SuiteRun(
        number=number,
        suite=suite,
        agent=candidate.name,
        by_voice=by_voice,
        started_at=started_at,
        fail_under=fail_under,
        tasks=tasks,
    )


def _play(
    pipeline: Pipeline, grid: TrialGrid, judge: CriteriaJudge | None, warnings: list[str]
) -> dict[str, Played]:
    """Plays, stores and scores every trial. Returns them by key, as they were before any masking."""
    space = pipeline.space
    pool = grid.setting.pool
    played: dict[str, Played] = {}
    runner = TrialRunner(
        space=space,
        grid=grid,
        masker=pipeline.scoring.masker,
        on_progress=pipeline.on_progress,
        retries=_RETRIES,
        stored_together=1 if grid.setting.phone else _CHATS_STORED_TOGETHER,
        on_played=played.__setitem__,
    )
    plans = runner.plans()
    if judge:
        plans.append(judge.plan(grid))
    pool.spending.announce(plans)
    runner.play()
    unmeasured = pipeline.take(runner.stored_conversations(), Selection()).failed
    warnings += runner.warnings
    warnings += [f"A conversation could not be measured: {failure.error}" for failure in unmeasured[:1]]
    warnings += _unknown_tool_warnings(grid, played)
    if judge:
        to_judge = {trial.key: trial.task for trial in grid if _can_be_judged(played.get(trial.key))}
        judge.judge(to_judge, left_for_judges(pool), pipeline.on_progress)
        warnings += judge.warnings
    return played


def _graded(
    pipeline: Pipeline,
    grid: TrialGrid,
    played: Mapping[str, Played],
    judge: CriteriaJudge | None,
    checks_database: bool,
) -> dict[str, list[TrialResult]]:
    """Returns the results of each task's trials, in the suite's order."""
    space = pipeline.space
    setup = ScorerSetup(
        settings=space.settings, languages=pipeline.scoring.languages, rules=(), overlap_model=None
    )
    grader = Grader(
        judge=judge,
        checks_database=checks_database,
        digits=setup.digits,
        masker=pipeline.scoring.masker,
        public_url=space.settings.server.public_url,
    )
    stored = {scored.conversation.key: scored for scored in space.scored(list(played))}
    results = defaultdict(list)
    for trial in grid:
        results[trial.task.id].append(grader.result(trial, played.get(trial.key), stored.get(trial.key)))
    return results


def _can_be_judged(played: Played | None) -> bool:
    if played is None or played.ended.reason in TEST_FAULTS:
        return False
    return any(turn.role == "agent" for turn in played.conversation.turns)


def _unknown_tool_warnings(grid: TrialGrid, played: Mapping[str, Played]) -> list[str]:
    unknown = set()
    for trial in grid:
        if trial.key in played and not trial.has_own_back_end:
            called = {call.name for turn in played[trial.key].conversation.turns for call in turn.tool_calls}
            unknown |= called - set(with_canned_tools(grid.setting.domain, trial.task).tools)
    answer = grid.setting.domain.other_tools_result or "an error"
    return [
        f'The agent called "{name}", which has no result here, so it got {answer}. To give it one, write '
        f'tools.{name}.result = "..." at the top of the suite.'
        for name in sorted(unknown)[:10]
    ]
