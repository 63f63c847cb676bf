"""`label panel` and `label export`."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from secondear.features.distill.analysis.labelling import is_disputed
from secondear.features.distill.label_gathering import gather, target_of
from secondear.features.rounds.rounds import NewRound, NothingToDraw, create_round
from secondear.formats.export import write_rows
from secondear.pipeline.observations import SelectionOptions
from secondear.pipeline.sampling import in_drawn_order
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.result import Result
from secondear.records.score import Metric
from secondear.records.scored import ScoredConversation
from secondear.records.spending import Confirm, spending_for
from secondear.scorers.model_judge.context import why_not_applicable
from secondear.scorers.small.chat_form import answer_of, question_for
from secondear.store import samples
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, check_names, source_paths
from secondear.workspace.export import ExportResult
from secondear.workspace.selecting import selected

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class PanelResult(Result):
    judges: list[str]
    sampled: int
    agreed: int
    disputed: int
    cost_usd: float | None
    round: NewRound | None
    warnings: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)


def label_by_panel(
    *,
    judge: Sequence[str] | str,
    rubric: PathLike = "perceived_error",
    size: int = 900,
    rater: Sequence[str] | str = (),
    check: float = 0.1,
    seed: int = 0,
    concurrency: int | None = None,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    where: Sequence[str] | str = (),
    since: str | None = None,
    until: str | None = None,
    workspace: PathLike | None = None,
    on_progress: OnProgress = quietly,
) -> PanelResult:
    """Model judges score a random sample. Disputes, and the share `check` of the rest, go to a round."""
    from secondear.pipeline.panel import JudgePanel  # the providers' libraries take seconds to import

    space = Workspace(workspace)
    judges = as_list(judge)
    source = os.fspath(rubric)
    if not judges or size < 1 or not 0 <= check <= 1:
        raise InputError(
            "Give one --judge MODEL or more, a --size of 1 or more, and --check as a share such as 0.1"
        )
    space.require_conversations()
    spending = spending_for(space.settings.judging, {"concurrency": concurrency}, max_cost, False, confirm)
    panel = JudgePanel.of(space, judges, [source], "timeline", spending)
    chosen = selected(space.all_scored(), space.selection(where, since, until))
    first_judge = panel.judges[0]  # all of them have the same rubric
    judgeable = (
        scored.conversation
        for scored in chosen
        if not first_judge.obstacle(scored) and not why_not_applicable(scored, first_judge.rubric)
    )
    every = in_drawn_order(judgeable, seed)
    if not (keys := every[:size]):
        raise InputError(f'No conversation has what the rubric "{first_judge.rubric.name}" needs.')
    judging = panel.judge_keys(keys, (), on_progress)
    fingerprints = [member.source.fingerprint for member in panel.judges]
    with space.database.writing() as db:
        for fingerprint in fingerprints:
            samples.save(db, samples.of_judge(fingerprint), dict.fromkeys(keys, len(keys) / len(every)))
            samples.remove(db, samples.picked_for(fingerprint), keys)
    agreed: list[str] = []
    disputed: list[str] = []
    for scored in space.scored(keys, fingerprints):
        has_failure = any(assessment.failed for assessment in scored.assessments)
        if len(scored.by_judge) != len(fingerprints) or has_failure:
            continue
        if any(_judges_differ(scored, metric) for metric in first_judge.source.metrics):
            disputed.append(scored.conversation.key)
        else:
            agreed.append(scored.conversation.key)
    warnings = ["One judge has nobody to disagree with; add another --judge."] if len(judges) == 1 else []
    new_round = None
    if for_people := disputed + agreed[: round(check * len(agreed))]:
        try:
            new_round = create_round(
                conversation=for_people,
                rater=rater,
                rubric=source,
                name="Disputed by the panel",
                seed=seed,
                workspace=space,
            )
        except NothingToDraw:
            warnings.append("Earlier rounds hold these disputes already.")
    return PanelResult(
        judges=[member.source.name for member in panel.judges],
        sampled=len(keys),
        agreed=len(agreed),
        disputed=len(disputed),
        cost_usd=judging.usage.cost_usd,
        round=new_round,
        warnings=warnings + (new_round.warnings if new_round else []),
        failed=judging.failed,
    )


def export_labels(
    *sources: PathLike | Sequence[PathLike],
    label: str,
    out: PathLike,
    teacher: Sequence[str] | str = (),
    **picking: Unpack[SelectionOptions],
) -> ExportResult:
    """Writes training data in OpenAI's chat form, with each label's origin."""
    check_names(picking, SelectionOptions.__annotations__)
    space = Workspace(picking.get("workspace"))
    gathered = gather(space, source_paths(sources), label, as_list(teacher), picking)
    for warning in gathered.warnings:
        log.warning("%s", warning)
    for failure in gathered.failed:
        log.warning("%s was left out: %s", failure.source, failure.error)
    target = target_of(space, gathered, None)
    rows = (
        {
            "id": example.conversation.id,
            "messages": [
                *question_for(target, example.conversation.transcript),
                {"role": "assistant", "content": answer_of(target, example.value)},
            ],
            "metadata": {"value": example.value, "label_origin": example.origin, "labelled_by": example.by},
        }
        for example in gathered.labels
    )
    return ExportResult(path=Path(out), rows=write_rows(rows, Path(out), "jsonl"))


def _judges_differ(scored: ScoredConversation, metric: Metric) -> bool:
    if metric.kind == "text":
        return False
    if metric.kind == "category":
        answers = (by_metric[metric.name] for by_metric in scored.answers_by_judge.values())
        return len({score.answer if score else None for score in answers}) > 1
    values = [scores[metric.name] for scores in scored.by_judge.values()]
    given = [value for value in values if value is not None]
    if not given:
        return False
    return len(given) < len(values) or is_disputed(given, metric)
