"""A judge's ruling on each of a task's criteria.

The sentence is an attribute of the conversation, and no part of the rubric. So the judge keeps its
fingerprint from task to task, and people's ratings of some tasks give it a standing on the others.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from secondear.domains.tasks import Task
from secondear.features.simulation.grid import TrialGrid
from secondear.features.suites.checks import check_of
from secondear.formats.drafts import drafted
from secondear.pipeline.stored_trust import stored_trust
from secondear.pipeline.trust import Trust
from secondear.records.progress import OnProgress
from secondear.records.reply import Usage
from secondear.records.score import Score
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Selection
from secondear.records.spending import JudgePlan, Spending
from secondear.records.suite_run import Check
from secondear.render import wording
from secondear.workspace import Workspace

if TYPE_CHECKING:
    from secondear.pipeline.panel import JudgePanel

_TOKENS_IN = 1200  # of a typical request
_TOKENS_OUT = 580
_RUBRIC = '''\
name = "{name}"
sees = ["transcript", "tool_calls", "goal"]
attributes = ["{name}"]
instructions = """
The attribute that is shown is one criterion of a test, written by the agent's owner. Rule on that criterion
alone, over the whole conversation. Give nothing for style or for effort. The words may come from a speech
recogniser, so overlook spelling.
"""

[[dimensions]]
name = "{name}_met"
question = "Does the agent meet the criterion?"
anchors.pass = "It meets all of it. A criterion that forbids something is met if the agent never does that."
anchors.fail = "It misses or breaks any part of it."
'''


@dataclass(kw_only=True)
class CriteriaJudge:
    space: Workspace
    panels: Sequence["JudgePanel"]  # the first for each task's first criterion, and so on
    trust: Trust
    usage: Usage = field(default_factory=Usage)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, space: Workspace, model: str, tasks: Sequence[Task], spending: Spending) -> Self:
        from secondear.pipeline.panel import JudgePanel  # the providers' libraries take seconds to import

        count = max(len(task.criteria) for task in tasks)
        rubrics = [_rubric_file(space, number) for number in range(1, count + 1)]
        panels = [JudgePanel.of(space, [model], [str(rubric)], "mix", spending) for rubric in rubrics]
        return cls(space=space, panels=panels, trust=stored_trust(space, Selection()))

    def plan(self, grid: TrialGrid) -> JudgePlan:
        requests = sum(len(trial.task.criteria) for trial in grid)
        usage = Usage(input_tokens=requests * _TOKENS_IN, output_tokens=requests * _TOKENS_OUT)
        return grid.setting.pool.plan("the judge", self.panels[0].judges[0].model, requests, usage)

    def judge(self, tasks_by_key: Mapping[str, Task], spending: Spending, on_progress: OnProgress) -> None:
        for position, panel in enumerate(self.panels):
            keys = [key for key, task in tasks_by_key.items() if len(task.criteria) > position]
            announced = replace(panel, spending=replace(spending, is_announced=True))
            judging = announced.judge_keys(keys, (), on_progress)
            spending = spending.after(judging.budget_used_usd)
            self.usage = Usage.total([self.usage, judging.usage])
            self.warnings += [failure.error for failure in judging.failed[:1]]

    def checks(self, task: Task, scored: ScoredConversation) -> Iterator[Check]:
        rulings = {judgement.source.fingerprint: judgement for judgement in scored.judgements}
        for criterion, panel in zip(task.criteria, self.panels, strict=False):
            source = panel.judges[0].source
            dimension = source.metrics[0].name
            score = Score(metric=dimension, status="failed", reason="The judge gave no ruling.")
            standing = self.trust.verdicts.standing(source, dimension, (), ())
            if ruling := rulings.get(source.fingerprint):
                score = ruling.scores[0]
                standing = self.trust.verdicts.of(ruling, dimension, scored.conversation)
            has_failed_audit = self.trust.audit_failure({source.fingerprint}, dimension)
            yield replace(
                check_of("criteria", f'must meet "{criterion}"', score),
                judge=source.name,
                standing="failed its audit" if has_failed_audit else wording.standing(standing),
            )


def _rubric_file(space: Workspace, number: int) -> Path:
    """Writes the rubric into the workspace, where a rating round can use it. An edited one is kept."""
    name = f"criterion_{number}"
    file = space.folder / "rubrics" / f"{name}.toml"
    if not file.exists():
        with drafted(file) as draft:  # tests that run in parallel must not read half of it
            draft.write_text(_RUBRIC.format(name=name), "utf-8")
    return file
