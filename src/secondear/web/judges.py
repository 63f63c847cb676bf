"""The Judges place: standings, rules, rubrics, and the jobs that run them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from secondear.features.background import start
from secondear.features.improve.result import diff_of
from secondear.features.judges import rubrics, rules, standings, work
from secondear.features.judges.files import version_of
from secondear.features.run.rule_trial import try_rules
from secondear.records.errors import InputError
from secondear.web.replies import Body, Space, app_page, as_json
from secondear.workspace.rubric import offered_rubrics

router = APIRouter()


class Seen(Body):
    version: str = ""  # of the file, when the page was drawn
    was: str | None = None  # the rule or question that is being changed


class RuleForm(Seen):
    rule: dict[str, str] = {}
    use: list[str] = []
    where: list[str] = []
    arguments: list[str] = []
    when: list[str] = []

    def keys(self) -> dict[str, Any]:
        return {**self.rule, "where": self.where, "arguments": self.arguments, "when": self.when}


class QuestionForm(Seen):
    rubric: str
    sees: list[str] = []
    name: str
    question: str
    kind: Literal["scale", "pass_fail", "category", "text"]
    answers: str = ""
    guidance: str = ""
    not_applicable: str = ""

    def keys(self) -> dict[str, Any]:
        anchors = rubrics.anchors_of(self.answers)
        if self.kind == "pass_fail" and set(anchors) != {"pass", "fail"}:
            raise InputError('Give two answers: a line that starts "pass:", and one that starts "fail:".')
        return {
            "name": self.name.strip(),
            "question": self.question,
            "answer": self.kind if self.kind in ("category", "text") else None,
            "guidance": self.guidance or None,
            "not_applicable": self.not_applicable or None,
            "anchors": anchors or None,
        }


@router.get("/judges")
def judges(request: Request, space: Space) -> Response:
    offered = {name: rubric for name, (_, rubric) in offered_rubrics(space).items()}
    rows = standings.judge_rows(space, list(offered))
    return app_page(request, "judges.html", "judges.js", rows=rows, rubrics=offered)


@router.get("/judges/answers")
def answers(
    request: Request, space: Space, judge: str = "", skip: Annotated[int, Query(ge=0, le=10**9)] = 0
) -> Response:
    rows = standings.answers(space, judge, skip)
    size = standings.ANSWERS_A_PAGE
    return app_page(request, "judge_answers.html", judge=judge, rows=rows, skip=skip, size=size)


@router.get("/judges/rules")
def rule_page(request: Request, space: Space) -> Response:
    version = version_of(rules.rules_path(space))
    ticked, saved = rules.saved_rules(space)
    context: dict[str, Any] = {"ticked": ticked, "saved": saved, "ready_made": rules.READY_MADE}
    return app_page(request, "judge_rules.html", "judges.js", version=version, **context)


@router.get("/judges/rubrics/{name}")
def rubric_page(request: Request, space: Space, name: str) -> Response:
    path, rubric = rubrics.find_rubric(space, name)
    proposed = rubrics.proposal(space, path)
    return app_page(
        request,
        "judge_rubric.html",
        "judges.js",
        rubric=rubric,
        version=version_of(path),
        is_own=rubrics.is_own(space, path),
        diff=diff_of(rubric, proposed) if proposed else None,
        models=work.offered_models(space),
        actions=work.PAID,
    )


@router.post("/api/judges/rules/try")
def try_rule(space: Space, form: RuleForm) -> Response:
    written = [form.keys()] if form.rule else [{"use": name} for name in form.use]
    if not written:
        raise InputError("Tick or write a rule first.")
    lines = []
    calls = []
    for rule in try_rules(rules=written, limit=work.TRIAL_CALLS, workspace=space).rules:
        lines.append(
            f"{rule.name}: broken in {rule.broken}, kept in {rule.kept}, does not apply to "
            f"{rule.not_applicable}, and cannot be told in {rule.cannot_tell}."
        )
        calls += [{"key": call.key, "id": call.id, "reason": call.reason} for call in rule.flagged]
    return as_json({"lines": [*lines, "Nothing was stored."], "calls": calls})


@router.post("/api/judges/rules/ready-made")
def tick_rules(space: Space, form: RuleForm) -> Response:
    rules.tick_rules(space, form.version, form.use)
    return as_json({})


@router.post("/api/judges/rules")
def save_rule(space: Space, form: RuleForm) -> Response:
    rules.save_rule(space, form.version, form.keys(), form.was)
    return as_json({})


@router.post("/api/judges/rules/delete")
def delete_rule(space: Space, form: Seen) -> Response:
    rules.delete_rule(space, form.version, form.was or "")
    return as_json({})


@router.post("/api/judges/questions")
def save_question(space: Space, form: QuestionForm) -> Response:
    if form.version:
        rubrics.save_question(space, form.rubric, form.version, form.keys(), form.was)
    else:
        rubrics.create_rubric(space, form.rubric, form.sees, form.keys())
    return as_json({"go": f"/judges/rubrics/{form.rubric}"})


@router.post("/api/judges/rubrics/{name}/delete")
def delete(space: Space, name: str, form: Seen) -> Response:
    if form.was:
        rubrics.delete_question(space, name, form.version, form.was)
    else:
        rubrics.delete_rubric(space, name, form.version)
    return as_json({})


@router.post("/api/judges/rubrics/{name}/adopt")
def adopt(space: Space, name: str, form: Seen) -> Response:
    rubrics.adopt(space, name, form.version)
    return as_json({})


@router.post("/api/judges/estimate")
def estimate(space: Space, form: work.Work) -> Response:
    plans = [plan for plan in work.estimate(space, form) if plan.requests]
    lines = [str(plan) for plan in plans] or ["Nothing new needs to be sent, so this costs nothing."]
    cost_usd = sum(plan.usage.cost_usd or 0 for plan in plans)
    cap_usd = round(1.5 * cost_usd + 0.05, 2)  # room for replies that are longer than estimated
    return as_json({"lines": lines, "calls": [], "cap_usd": cap_usd})


@router.post("/api/judges/jobs")
def start_job(space: Space, form: work.Work) -> Response:
    work.check(space, form)
    title = (work.PAID | work.FREE)[form.action]
    if form.rubric:
        title += f": {form.rubric}"
    number = start(space, "judges", title, form.model_dump())
    return as_json({"go": f"/jobs/{number}"})
