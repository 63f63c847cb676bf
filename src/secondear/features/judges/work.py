"""The long or paid things that a page can ask of a judge: first an estimate, then the work."""

import os
from collections.abc import Sequence
from typing import Any, Literal
from urllib.parse import urlencode

from secondear.features.audit.audit import audit
from secondear.features.defects.sensitivity import sensitivity
from secondear.features.improve.improve import improve
from secondear.features.judges.rubrics import find_rubric, proposal_path
from secondear.features.run.run import run
from secondear.features.step_down.analysis import StepDownResult
from secondear.features.step_down.step_down import step_down
from secondear.features.step_down.views import cost, explanation, footnote, headline
from secondear.features.validation.analysis.findings import ValidationResult
from secondear.features.validation.calibrate import calibrate
from secondear.features.validation.revalidate import RevalidationResult, revalidate
from secondear.features.validation.validate import validate
from secondear.llm.connect import KEYS
from secondear.llm.models import ModelName
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.estimate import Estimate
from secondear.records.progress import OnProgress
from secondear.records.settings import Section
from secondear.records.spending import JudgePlan, dollars, first_plans
from secondear.render.numbers import counted, interval_and_n, number
from secondear.scorers.registry import judge_kind
from secondear.workspace import Workspace

TRIAL_CALLS = 20
PAID = {
    "try": "Try on twenty calls",
    "run": "Run on the stored calls",
    "improve": "Improve from people's answers",
    "revalidate": "Run again on the rated calls",
    "step_down": "Find the cheapest trusted model",
}
FREE = {
    "rules": "Apply the rules to the stored calls",
    "validate": "Store the verdicts",
    "calibrate": "Calibrate",
    "audit": "Store the audit",
    "sensitivity": "Store the planted-defect results",
}
_USUAL_MODELS = {
    "google": ("gemini-2.5-flash", "gemini-2.5-pro"),
    "google-cloud": ("gemini-2.5-flash",),
    "openai-chat": ("gpt-4.1-mini", "gpt-4.1"),
    "anthropic": ("claude-haiku-4-5", "claude-sonnet-4-5"),
}


class Work(Section):
    action: Literal[
        "try",
        "run",
        "improve",
        "revalidate",
        "step_down",
        "rules",
        "validate",
        "calibrate",
        "audit",
        "sensitivity",
    ]
    rubric: str = ""
    models: str = ""  # with commas between them
    max_cost_usd: float | None = None


def offered_models(space: Workspace) -> list[str]:
    usual = [f"{provider}:{name}" for provider, names in _USUAL_MODELS.items() for name in names]
    return [name for name in dict.fromkeys([*space.settings.prices, *usual]) if _has_key(name)]


def _has_key(model: str) -> bool:
    return any(os.environ.get(name, "").strip() for name in KEYS.get(model.partition(":")[0], ()))


def _options(space: Workspace, work: Work) -> dict[str, Any]:
    models = [name.strip() for name in work.models.split(",") if name.strip()]
    if not models or (len(models) > 1 and work.action != "step_down"):
        raise InputError("Name one model. Several can be given only to find the cheapest.")
    for name in models:
        provider = ModelName.parse(name, "The model", "").provider
        if not _has_key(provider) or judge_kind(name, space.judges_folder) != "model":
            raise InputError(f"The server has no key for {name}. Choose a model from the list.")
    judge = models if work.action == "step_down" else models[0]
    return {"judge": judge, "rubric": find_rubric(space, work.rubric)[0], "workspace": space}


def _sample_share(space: Workspace, work: Work) -> float | None:
    total = space.require_conversations()
    return TRIAL_CALLS / total if work.action == "try" and total > TRIAL_CALLS else None


def check(space: Workspace, work: Work) -> None:
    space.require_conversations()
    if work.action in PAID:
        _options(space, work)
        if work.max_cost_usd is None or work.max_cost_usd < 0:
            raise InputError("Get the estimate first, and give the most that this may cost.")


def estimate(space: Workspace, work: Work) -> list[JudgePlan]:
    """Returns what would be sent. It sends nothing."""
    options = _options(space, work)
    if work.action != "improve":
        rated = work.action in ("revalidate", "step_down")
        return run(**options, rated=rated, sample=_sample_share(space, work), dry_run=True).plans
    out = proposal_path(space, options["rubric"])
    return first_plans(lambda confirm: improve(**options, out=out, confirm=confirm))


def carry_out(space: Workspace, work: Work, on_progress: OnProgress) -> tuple[list[str], str]:
    """Returns what happened, and the page to read next."""
    if work.action in FREE:
        return _carry_out_free(space, work, on_progress)
    options = _options(space, work)
    options.update(max_cost=work.max_cost_usd, on_progress=on_progress)
    if work.action == "improve":
        return _improved(space, options), f"/judges/rubrics/{work.rubric}"
    if work.action == "revalidate":
        return _revalidated(revalidate(**options)), "/validation"
    if work.action == "step_down":
        return _stepped_down(step_down(**options)), "/judges"
    result = run(**options, sample=_sample_share(space, work))
    lines = [
        f"{judge}: {counted(bill.requests, 'new request')}, which cost {dollars(bill.this_run.cost_usd)}."
        for judge, bill in result.bills.items()
    ]
    link = "/judges/answers?" + urlencode({"judge": next(iter(result.bills))}) if result.bills else "/judges"
    return [*lines, *result.notes, *_failures(result.failed)], link


def _carry_out_free(space: Workspace, work: Work, on_progress: OnProgress) -> tuple[list[str], str]:
    if work.action == "rules":
        result = run(workspace=space, on_progress=on_progress)
        checked = f"The rules were applied to {counted(len(result.conversations), 'conversation')}."
        return [checked, *_failures(result.failed)], "/report"
    if work.action == "validate":
        return _verdicts(validate(workspace=space, on_progress=on_progress)), "/validation"
    if work.action == "calibrate":
        fitted = calibrate(workspace=space)
        lines = [f"Made {judge['name']}. Store the verdicts to have it checked." for judge in fitted.judges]
        return [*lines, *fitted.warnings], "/validation"
    if work.action == "audit":
        stored = audit(workspace=space).stored
        return ["The audit is stored." if stored else "There was no judge's audit to store."], "/audit"
    return ["The results are stored.", *sensitivity(workspace=space).warnings], "/sensitivity"


def _verdicts(validation: ValidationResult) -> list[str]:
    return [
        f"{row.judge or 'People'} on {row.dimension}: {row.verdict.replace('_', ' ')}. {row.reason}"
        for row in validation.results
    ]


def _revalidated(result: RevalidationResult) -> list[str]:
    lines = [*_verdicts(result), *_failures(result.failed)]
    for changes in result.flips:
        lines.append(
            f"{changes.dimension}: of {changes.n_compared:,} answers, {changes.better:,} moved towards "
            f"people's and {changes.worse:,} moved away."
        )
        lines += [
            f"{flip.id}: from {flip.before} to {flip.after} ({flip.change}). "
            f"People said {', '.join(flip.people)}."
            for flip in changes.flips
        ]
    return lines


def _failures(failed: Sequence[Failure]) -> list[str]:
    return [f"{len(failed):,} could not be scored. The first: {failed[0].error}"] if failed else []


def _agreement(share: Estimate) -> str:
    return (
        "unknown"
        if share.value is None
        else f"{number(share.value, 'share')} {interval_and_n(share, 'share')}"
    )


def _improved(space: Workspace, options: dict[str, Any]) -> list[str]:
    result = improve(**options, out=proposal_path(space, options["rubric"]))
    return [
        f"{'Improved' if result.improved else 'Not improved'}. {result.reason}",
        *(
            f"{row.dimension}: agreement with people was {_agreement(row.before)} before, "
            f"and {_agreement(row.after)} after."
            for row in result.dimensions
        ),
        *result.diff.splitlines(),
        f"This cost {dollars(result.usage.cost_usd)}.",
        *result.warnings,
        *_failures(result.failed),
        "Read the changes on the rubric's page, and adopt them there."
        if result.improved
        else result.next_step,
    ]


def _stepped_down(result: StepDownResult) -> list[str]:
    lines = []
    for choice in result.dimensions:
        lines.append(headline(choice))
        lines += [
            f"{explanation(candidate)} Cost of 1,000 calls: {cost(candidate)}."
            for candidate in choice.candidates
        ]
    return [*lines, footnote(result)]
