"""The judges in use, how far each is trusted, and what they answered."""

from dataclasses import dataclass
from itertools import islice

from secondear.features.validation.standing import forms_in_use
from secondear.pipeline.stored_trust import stored_trust
from secondear.records.conversation import Conversation
from secondear.records.score import Assessment
from secondear.records.selection import Selection
from secondear.records.verdict import Standing
from secondear.render.app_wording import in_app
from secondear.store import assessments
from secondear.workspace import Workspace

ANSWERS_A_PAGE = 50
# For each standing: what it means, the next step, and where that is taken. No address means its rubric.
_ADVICE = {
    "not_validated": ("Not yet compared with people.", "Have people rate some calls", "/rounds"),
    "insufficient": ("Too few calls are rated to tell.", "Have more calls rated", "/rounds"),
    "inconclusive": ("The ratings do not settle it yet.", "Have more calls rated", "/rounds"),
    "ceiling": ("Nearly all rated calls got the same answer.", "Have harder calls rated", "/rounds"),
    "rubric_unclear": ("People disagree with each other.", "Reword the question", ""),
    "not_trusted": ("It disagrees with people too often.", "Improve the judge", ""),
    "recalibrate": ("It orders calls well, but its scores are shifted.", "Calibrate it", "/judges#keep"),
    "stale": ("It has changed since it was checked.", "Run it again on the rated calls", ""),
    "trusted": ("It agrees with people.", "See its corrected averages", "/estimate"),
}


@dataclass(frozen=True, kw_only=True)
class JudgeRow:
    judge: str
    dimension: str
    standing: Standing
    meaning: str
    reason: str
    audit_failure: str | None
    next_step: str
    link: str


def judge_rows(space: Workspace, rubrics: list[str]) -> list[JudgeRow]:
    trust = stored_trust(space, Selection())
    calibrations = {calibration.base_fingerprint: calibration for calibration in space.calibrations}
    rows = []
    for (name, dimension), base in sorted(forms_in_use(space).items()):
        with space.database.reading() as db:
            served = assessments.last_served_model(db, base.fingerprint)
        calibration = calibrations.get(base.fingerprint)
        rubric = name.rpartition("/")[2]
        rubric_page = f"/judges/rubrics/{rubric}" if rubric in rubrics else "/validation"
        calibrated_forms = [calibration.source] if calibration and dimension in calibration.maps else []
        for source in [base, *calibrated_forms]:
            standing = trust.verdicts.standing(source, dimension, (), [served])
            meaning, step, link = _ADVICE[standing.name]
            if source is not base and standing.name == "not_validated":
                step, link = "Store the verdicts", "/judges#keep"
            if source is base and calibrated_forms and standing.name == "recalibrate":
                step, link = "Use its calibrated form, below", "/validation"
            if failure := trust.audit_failure({source.fingerprint}, dimension):
                step, link = "Read its audit", "/audit"
            rows.append(
                JudgeRow(
                    judge=source.name,
                    dimension=dimension,
                    standing=standing,
                    meaning=meaning,
                    reason="" if standing.name == "not_validated" else in_app(standing.reason),
                    audit_failure=failure,
                    next_step=step,
                    link=link or rubric_page,
                )
            )
    return rows


def answers(space: Workspace, judge: str, skip: int) -> list[tuple[Conversation, Assessment]]:
    """Returns a page of the judge's answers, and one more if there is a next page."""
    answered = (
        (scored.conversation, assessment)
        for scored in space.all_scored()
        for assessment in scored.assessments
        if assessment.source.name == judge and not assessment.repeat
    )
    return list(islice(answered, skip, skip + ANSWERS_A_PAGE + 1))
