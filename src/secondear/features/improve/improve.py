"""Tuning a judge on people's answers, and testing the gain on sealed ones."""

import os
from collections.abc import Sequence
from dataclasses import replace

from secondear.features.improve.analysis.labels import Split, dispute, rated_on, shortage, split
from secondear.features.improve.analysis.search import tune
from secondear.features.improve.exchange import Exchange, Waiting
from secondear.features.improve.paid_models import STAGES, PaidModels
from secondear.features.improve.ratings import read_labels
from secondear.features.improve.result import ImproveResult, diff_of, tested, untested
from secondear.features.improve.rubric_output import RubricOutput
from secondear.llm.models import ModelName
from secondear.llm.pool import check_model
from secondear.pipeline.judge_examples import with_examples
from secondear.pipeline.looks import sealed_look_number
from secondear.pipeline.panel import JudgePanel
from secondear.pipeline.tuned_on import tuned_keys
from secondear.pipeline.workspace_masker import full_masker
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.progress import OnProgress, quietly
from secondear.records.recipe import Presentation
from secondear.records.rubric import Dimension, Rubric
from secondear.records.spending import Confirm, RequestFiles, spending_for
from secondear.scorers.model_judge.judge import ModelJudge
from secondear.scorers.registry import judge_kind
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list

_MOST_CANDIDATES = 20


def improve(
    *,
    judge: str,
    rubric: PathLike,
    out: PathLike | None = None,
    dimension: Sequence[str] | str = (),
    proposer: str | None = None,
    candidates: int = 4,
    presentation: Presentation = "timeline",
    seed: int = 0,
    requests: PathLike | None = None,
    replies: PathLike | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    workspace: PathLike | None = None,
    on_progress: OnProgress = quietly,
) -> ImproveResult:
    """Searches for guidance and examples, and writes a new rubric if the sealed ratings show a gain.

    It changes no score and no verdict. With `requests` or `replies`, each call advances by one round.
    """
    if not 1 <= candidates <= _MOST_CANDIDATES:
        raise InputError(f"--candidates must be from 1 to {_MOST_CANDIDATES}")
    space = Workspace(workspace)
    space.require_conversations()
    if judge_kind(judge, space.judges_folder) != "model":
        raise InputError(
            f'"{judge}" reads no rubric, so it cannot be tuned; give a model, as in google:MODEL'
        )
    spending = spending_for(space.settings.judging, {"concurrency": concurrency}, max_cost, False, confirm)
    spending = replace(spending, files=RequestFiles.of(requests, replies))
    [present] = JudgePanel.of(space, [judge], [os.fspath(rubric)], presentation, spending).judges
    present = with_examples(present, space)
    proposer_model = ModelName.parse(proposer, "--proposer") if proposer else present.model
    check_model(proposer_model, space.settings.prices, spending)
    old = present.rubric
    output = RubricOutput.of(rubric, out, old)
    labels = read_labels(space, present, _asked(old, as_list(dimension)))
    tuned_before = tuned_keys(space, old)
    parts = split(labels.labelled, tuned_before)
    dimensions, warnings = _tunable(labels.dimensions, parts, labels.warnings)
    if not dimensions:
        return untested(
            " ".join(warnings), "Mend the rubric, and have people rate again.", parts, labels.warnings
        )
    parts = parts.rated_on_any(dimensions)

    def judge_for(candidate: Rubric) -> ModelJudge:
        return with_examples(replace(present, rubric=candidate), space)

    def count_look(candidate: Rubric) -> int:
        """The same two judges on the same answers are the same look, so that a rerun costs none."""
        names = sorted(d.name for d in dimensions)
        rows = [(item.key, [sorted(item.answers.get(name, ())) for name in names]) for item in parts.sealed]
        use = fingerprint(present.source.fingerprint, judge_for(candidate).source.fingerprint, names, rows)
        return sealed_look_number(space, names, (item.key for item in parts.sealed), use)

    exchange = Exchange(space=space, spending=spending, on_progress=on_progress)
    models = PaidModels(
        exchange=exchange,
        judge=present,
        judge_for=judge_for,
        proposer=proposer_model,
        conversations=labels.conversations,
        sealed_keys=[item.key for item in parts.sealed],
        candidates=candidates,
        mask=full_masker(space).text,
        warnings=[*labels.warnings, *warnings],
    )
    try:
        outcome = tune(old, dimensions, parts, models, count_look, candidates, seed)
    except Waiting as waiting:
        result = _waiting(waiting, exchange, parts, models.warnings)
    else:
        exchange.finish()
        result = tested(outcome, dimensions, parts, models.warnings)
        if result.improved and outcome.chosen:
            keys = sorted(tuned_before.union(item.key for item in parts.tuning))
            new = outcome.chosen.model_copy(update={"tuned_on": tuple(keys)})
            path = output.write(space, new)
            next_step = (
                "Read the new guidance, then get its verdict: "
                f'"secondear revalidate --judge {judge} --rubric {path}".'
            )
            result = replace(result, rubric=path, diff=diff_of(old, new), next_step=next_step)
    return replace(result, failed=exchange.failed, requests=exchange.requests, usage=exchange.usage)


def _asked(rubric: Rubric, names: Sequence[str]) -> list[Dimension]:
    comparable = {d.name: d for d in rubric.dimensions if d.answer != "text"}
    if not comparable:
        raise InputError(f'The rubric "{rubric.name}" asks only for free text, which cannot be compared.')
    for name in names:
        if name not in comparable:
            raise InputError(f'--dimension "{name}" cannot be tuned; use one of {", ".join(comparable)}')
    return [d for d in comparable.values() if not names or d.name in names]


def _tunable(
    dimensions: Sequence[Dimension], parts: Split, left_out: Sequence[str]
) -> tuple[list[Dimension], list[str]]:
    """Returns the dimensions that can be tuned, and why the others cannot. Raises if all lack ratings."""
    rated = [d for d in dimensions if rated_on(d, parts.tuning + parts.sealed)] or dimensions[:1]
    disputes = {d.name: text for d in rated if (text := dispute(d, parts))}
    shortages = {d.name: text for d in rated if d.name not in disputes and (text := shortage(d, parts))}
    if len(shortages) == len(rated):
        how = 'Add ratings with "secondear round create" or "secondear import FILE".'
        raise InputError(" ".join([*shortages.values(), *left_out, how]))
    reasons = [*disputes.values(), *shortages.values()]
    if unrated := [d.name for d in dimensions if d not in rated]:
        reasons.append(f"Nobody has rated {', '.join(unrated)}, which is left as it is.")
    tunable = [d for d in rated if d.name not in disputes and d.name not in shortages]
    return tunable, reasons


def _waiting(waiting: Waiting, exchange: Exchange, parts: Split, warnings: list[str]) -> ImproveResult:
    number = STAGES.index(waiting.stage) + 1
    reason = (
        f"Round {number} of {len(STAGES)}, {waiting.stage}, has unanswered requests: {waiting.requests:,}."
    )
    files = exchange.spending.files
    next_step = "Run the same command with --requests FILE to write them."
    if files and files.requests:
        next_step = (
            f"Have the model answer {files.requests}, then run the same command with --replies FILE. "
            "Nothing was sent."
        )
    return replace(untested(reason, next_step, parts, warnings), waiting=waiting.requests)
