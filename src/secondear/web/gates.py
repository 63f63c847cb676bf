"""Comparing two versions, gates' evidence, and signing it."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request, Response

from secondear.features.gate import views
from secondear.features.gate.analysis.regressions import regressions
from secondear.features.gate.comparison import VersionComparison
from secondear.features.gate.evidence import approvals, approve, frozen_gate
from secondear.pipeline.observations import SelectionOptions
from secondear.records.errors import InputError, NotFound
from secondear.web.release_pages import PageNumber, feature_page, rows_page
from secondear.web.replies import Body, Selected, Space, as_json
from secondear.workspace.comparable import offered

router = APIRouter()


def _comparison(
    space: Space,
    selected: Selected,
    baseline: str = "",
    candidate: str = "",
    metric: str = "",
    margin: float | None = None,
    better: Literal["higher", "lower"] | None = None,
    corrected: bool = False,
) -> VersionComparison:
    return VersionComparison(
        space=space,
        picking=SelectionOptions(where=selected["where"], since=selected["since"], until=selected["until"]),
        baseline=baseline,
        candidate=candidate,
        metrics=[metric] if metric else [],
        margin=margin,
        better=better,
        is_corrected=corrected,
    )


Asked = Annotated[VersionComparison, Depends(_comparison)]


class Signing(Body):
    by: str
    reason: str = ""


@router.get("/gates")
def gates_page(request: Request, space: Space, page: PageNumber = 1) -> Response:
    gates = approvals(workspace=space).gates
    return feature_page(
        request, "gate", "gate_list.html", gates=gates, page=page, views=views, **offered(space)
    )


@router.post("/api/gates/looks")
def count_look(request: Request, asked: Asked) -> Response:
    asked.count_look()
    return as_json({"go": f"/gates/compare?{request.url.query}"})


@router.get("/gates/compare")
def comparison_page(request: Request, asked: Asked) -> Response:
    context = {"views": views, **offered(asked.space)}
    try:
        result, arms = asked.shown()
    except InputError as error:
        return feature_page(request, "gate", "comparison.html", message=str(error), **context)
    worse = [lost for rule in result.rules if (lost := regressions(arms, rule))]
    return feature_page(request, "gate", "comparison.html", result=result, worse=worse, **context)


@router.get("/gates/compare/conversations")
def compared_conversations(
    request: Request, asked: Asked, side: str = "", worse_on: str = "", page: PageNumber = 1
) -> Response:
    result, arms = asked.shown()
    if not worse_on:
        is_candidate = side == "candidate"
        rows = arms.data.frame.filter(arms.is_candidate == is_candidate).select("key", "id")
        title = f"Compared from {result.candidate if is_candidate else result.baseline}"
        return rows_page(request, title, rows, page, "/gates/compare")
    for rule in result.rules:
        if rule.metric == worse_on and (worse := regressions(arms, rule)):
            return rows_page(
                request, f"Where {result.candidate} did worse", worse.conversations, page, "/gates/compare"
            )
    raise NotFound("This comparison has no such metric.")


@router.post("/api/gates/compare/{id}/signatures")
def sign_as_shown(id: str, body: Signing, asked: Asked) -> Response:
    return as_json(asked.sign(id, body.by, body.reason))


@router.get("/gates/{id}")
def gate_page(request: Request, id: str, space: Space) -> Response:
    return feature_page(request, "gate", "comparison.html", result=frozen_gate(space, id), views=views)


@router.post("/api/gates/{id}/approvals")
def sign(id: str, body: Signing, space: Space) -> Response:
    return as_json(approve(id, by=body.by, reason=body.reason, workspace=space))
