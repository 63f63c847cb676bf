"""Showing a validation with the standing that each judge has today, as every other view does."""

from dataclasses import replace

from secondear.features.validation.analysis.findings import JudgeValidation
from secondear.pipeline.stored_trust import stored_trust
from secondear.records.calibration import CALIBRATED
from secondear.records.score import Source
from secondear.records.selection import Selection
from secondear.records.verdict import Standing
from secondear.store import assessments, recipes
from secondear.workspace import Workspace

_CHANGED = Standing("stale", 'The judge has changed since it was calibrated. Run "secondear revalidate".')
_STALE_STEP = "Do not rely on it until it has a new verdict."
_STORE_STEP = 'Run "secondear validate" to store the new verdict.'
_AUDIT_STEP = "It agrees with people, but do not take its scores for task success. The gate will not."
_SELECTION_STEP = "This covers only the selection, and is not stored."


class JudgesInUse:
    """The workspace's judges, each in the form that was used last and with the model that last answered."""

    def __init__(self, space: Workspace, selection: Selection) -> None:
        self._trust = stored_trust(space, selection)
        self._verdicts = self._trust.verdicts
        self._calibrated = {c.base_fingerprint: c.source for c in space.calibrations}
        self._forms = forms_in_use(space)
        with space.database.reading() as db:
            fingerprints = {source.fingerprint for source in self._forms.values()}
            self._served = {form: assessments.last_served_model(db, form) for form in fingerprints}

    def shown(self, result: JudgeValidation, on_a_selection: bool) -> JudgeValidation:
        """Returns the result with the verdict that stands for its judge. Its `finding` stays as it is."""
        result = self._with_standing(result, on_a_selection)
        failure = self._trust.audit_failure({result.fingerprint or ""}, result.dimension)
        if not failure:
            return result
        next_step = _AUDIT_STEP if result.verdict == "trusted" else result.next_step
        return replace(result, warnings=[*result.warnings, failure], next_step=next_step)

    def _with_standing(self, result: JudgeValidation, on_a_selection: bool) -> JudgeValidation:
        base = self._forms.get(((result.judge or "").removesuffix(CALIBRATED), result.dimension))
        if base is None:
            return result
        judge = base if base.name == result.judge else self._calibrated.get(base.fingerprint)
        if judge is None:
            return _overruled(result, _CHANGED, _STALE_STEP)
        standing = self._verdicts.standing(judge, result.dimension, (), [self._served[base.fingerprint]])
        if judge.fingerprint != result.fingerprint:
            return _overruled(result, standing, 'Run "secondear revalidate" for figures on its present form.')
        stored = self._verdicts.latest(judge.fingerprint, result.dimension)
        if standing.name == "stale" and (stored or on_a_selection):
            return _overruled(result, standing, _STALE_STEP)
        if on_a_selection:
            return _of_selection(result, standing)
        if stored and standing.name == result.finding:
            return replace(result, languages=stored.languages)
        if not stored and standing.name != "stale":
            standing = Standing(standing.name, "No verdict on it has been stored.")
        return _overruled(result, standing, _STORE_STEP)


def forms_in_use(space: Workspace) -> dict[tuple[str, str], Source]:
    """Returns the form of each judge that was used last, by judge and dimension."""
    with space.database.reading() as db:
        judges = assessments.sources_in_use(db, ["judge"])
        known = recipes.by_fingerprint(db)
    # A model judge that is used again may find all its scores stored. Only its recipe then shows the use.
    last_used = {fingerprint: place for place, fingerprint in enumerate(known)}
    judges.sort(key=lambda source: last_used.get(source.fingerprint, -1))
    return {(source.name, metric.name): source for source in judges for metric in source.metrics}


def _of_selection(result: JudgeValidation, standing: Standing) -> JudgeValidation:
    step = f"{_SELECTION_STEP} In the workspace, its verdict is {_quoted(standing.name)}."
    return replace(result, next_step=step if result.finding == "trusted" else f"{result.next_step} {step}")


def _overruled(result: JudgeValidation, standing: Standing, next_step: str) -> JudgeValidation:
    reason = f"{standing.reason} The ratings here point to {_quoted(result.finding)}: {result.reason}"
    strata = [
        replace(group, verdict=standing.name, next_step=next_step) if group.finding == "trusted" else group
        for group in result.strata
    ]
    return replace(result, verdict=standing.name, reason=reason, next_step=next_step, strata=strata)


def _quoted(name: str) -> str:
    return f'"{name.replace("_", " ")}"'
