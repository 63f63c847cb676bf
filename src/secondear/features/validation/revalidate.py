"""After a judge has changed: score the rated calls anew, and validate again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from secondear.features.run.run import run
from secondear.features.validation.analysis.findings import ValidationResult
from secondear.features.validation.flips import Flips, flips_of
from secondear.features.validation.validate import validate
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.recipe import Presentation, Recipe
from secondear.records.score import Source
from secondear.records.spending import Confirm
from secondear.records.verdict import Verdict
from secondear.scorers.registry import judge_kind
from secondear.store import assessments, recipes
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, as_paths


@dataclass(frozen=True, kw_only=True)
class RevalidationResult(ValidationResult):
    failed: list[Failure]
    flips: list[Flips] = field(default_factory=list)


def revalidate(
    *,
    judge: Sequence[str] | str = (),
    rubric: Sequence[PathLike] | PathLike = (),
    presentation: Presentation | None = None,
    by: Sequence[str] | str = (),
    cluster: str | None = None,
    seed: int = 0,
    concurrency: int | None = None,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    workspace: PathLike | None = None,
    on_progress: OnProgress = quietly,
) -> RevalidationResult:
    """Scores the rated calls again, validates the judges, and lists the answers that flipped.

    An option that is not given is as it was last used with each validated rubric, whose file is read again.
    """
    space = Workspace(workspace)
    space.require_answered()
    failed: list[Failure] = []
    judges: list[Source] = []
    for choice in _choices(space, as_list(judge), as_paths([rubric]), presentation):
        result = run(
            **choice,
            rated=True,
            concurrency=concurrency,
            max_cost=max_cost,
            confirm=confirm,
            workspace=space.folder,
            on_progress=on_progress,
        )
        failed += result.failed
        judges += result.summary.judges
        if max_cost is not None:
            max_cost = max(0.0, max_cost - sum(bill.this_run.cost_usd or 0 for bill in result.bills.values()))
    validation = validate(
        judge=[source.name for source in judges],
        by=by,
        cluster=cluster,
        seed=seed,
        workspace=space.folder,
        on_progress=on_progress,
    )
    return RevalidationResult(**vars(validation), failed=failed, flips=list(flips_of(space, judges)))


def _choices(
    space: Workspace, judges: Sequence[str], rubrics: Sequence[str], presentation: Presentation | None
) -> list[dict[str, Any]]:
    """Returns the arguments of each run that is needed."""
    verdicts = space.verdicts().newest_first
    with space.database.reading() as db:
        known = recipes.by_fingerprint(db)
    last_used = _last_recipes(space, known, verdicts)
    local = [name for name in judges if judge_kind(name, space.judges_folder) != "model"]
    models = [name for name in judges if name not in local]
    choices: list[dict[str, Any]] = []
    if rubrics or (models and not last_used):
        last = next(reversed(known.values()), None)
        if models:
            judge: list[str] | str = models
        elif last:
            judge = last.model
        else:
            raise InputError("--rubric is for a model; add --judge google:MODEL")
        usual = last.presentation if last else "timeline"
        choices = [
            {
                "judge": judge,
                "rubric": rubrics,
                "presentation": presentation or usual,
            }
        ]
    elif models or not judges:
        choices = [
            {
                "judge": models or recipe.model,
                "rubric": recipe.rubric_source,
                "presentation": presentation or recipe.presentation,
                "judge_tools": recipe.tools_of,
            }
            for recipe in last_used.values()
        ]
    if not judges and not rubrics:
        names = dict.fromkeys(verdict.judge for verdict in verdicts)
        local = [name for name in names if judge_kind(name, space.judges_folder) != "model"]
    if local:
        choices.append({"judge": local})
    if not choices:
        raise InputError(
            'No judge that secondear runs has a verdict yet. Use "secondear validate", or add --judge.'
        )
    return choices


def _last_recipes(
    space: Workspace, known: Mapping[str, Recipe], verdicts: Sequence[Verdict]
) -> dict[str, Recipe]:
    """Returns the last recipe of each rubric that has a verdict, or answers to be compared with."""
    rubrics = {known[verdict.fingerprint].rubric.name for verdict in verdicts if verdict.fingerprint in known}
    # Answers on a call's page lead to no verdict, and nor do ratings that are yet to be validated.
    with space.database.reading() as db:
        people = assessments.sources_in_use(db, ["reviewer"] if verdicts else ["person", "reviewer"])
    answered = {metric.name for source in people for metric in source.metrics}
    for recipe in known.values():
        if any(dimension.name in answered for dimension in recipe.rubric.dimensions):
            rubrics.add(recipe.rubric.name)
    return {recipe.rubric.name: recipe for recipe in known.values() if recipe.rubric.name in rubrics}
