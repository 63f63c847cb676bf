"""The stages of a suite's run: playing, measuring and judging the conversations, and then grading them."""

from collections import defaultdict
from collections.abc import Mapping

from secondear.domains.canned_tools import with_canned_tools
from secondear.features.simulation.endings import TEST_FAULTS
from secondear.features.simulation.grid import TrialGrid
from secondear.features.simulation.run_trials import TrialRunner
from secondear.features.simulation.trials import Played
from secondear.features.suites.criteria import CriteriaJudge
from secondear.features.suites.grading import Grader
from secondear.pipeline.pipeline import Pipeline
from secondear.pipeline.sources import Incoming
from secondear.records.selection import Selection
from secondear.records.suite_run import TrialResult
from secondear.scorers.setup import ScorerSetup

_RETRIES = 2
_CHATS_STORED_TOGETHER = 50


def play(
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
    pool.spending.announce([*runner.plans(), *([judge.plan(grid)] if judge else [])])
    runner.play()
    pages = ([scored.conversation for scored in space.scored(keys, ())] for keys in runner.pages_of_keys())
    incoming = Incoming(
        pages=pages, count=len(played), has_audio=bool(grid.setting.phone), from_workspace=True
    )
    unmeasured = pipeline.take(incoming, Selection()).failed
    warnings += runner.warnings
    warnings += [f"A conversation could not be measured: {failure.error}" for failure in unmeasured[:1]]
    warnings += _unknown_tool_warnings(grid, played)
    if judge:
        to_judge = {trial.key: trial.task for trial in grid if _can_be_judged(played.get(trial.key))}
        judge.judge(to_judge, pool.spending.after(pool.budget.spent_usd), pipeline.on_progress)
        warnings += judge.warnings
    return played


def graded(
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
