"""Finding problems, and working with each."""

from fastapi import APIRouter, Request, Response
from pydantic import Field

from secondear.features import background
from secondear.features.judges.problem_checks import save_check
from secondear.features.problem_drafts.downloads import unsaved_check, zipped_tasks
from secondear.features.problems import editing, views
from secondear.features.problems.estimating import cost_lines
from secondear.features.problems.stored_list import listed_problems, members_of
from secondear.records.errors import InputError
from secondear.records.problem import ProblemStatus
from secondear.records.selection import Selection
from secondear.web.release_pages import PAGE_SIZE, PageNumber, feature_page
from secondear.web.replies import Body, Selected, Space, as_json

router = APIRouter()


class Searching(Body):
    judge: str | None = None
    max_cost: float | None = Field(default=None, ge=0)


class Naming(Body):
    name: str


class Merging(Body):
    other: str


class Marking(Body):
    status: ProblemStatus


class Draft(Body):
    kind: str
    text: str


@router.get("/problems")
def problems_page(request: Request, space: Space, selected: Selected) -> Response:
    listed = listed_problems(space, space.selection(**selected))
    return feature_page(
        request, "problems", "problem_list.html", listed=listed, views=views, filters=True, splits=False
    )


@router.post("/api/problems/estimates")
def estimate(space: Space, judge: str) -> Response:
    return as_json({"lines": cost_lines(space, judge)})


@router.post("/api/problems/searches")
def search(space: Space, body: Searching) -> Response:
    if body.judge and body.max_cost is None:
        raise InputError("Say how much the judge may spend at most.")
    number = background.start(space, "problems", "Find problems", body.model_dump())
    return as_json({"go": f"/jobs/{number}"})


@router.get("/problems/{id}")
def problem_page(request: Request, id: str, space: Space, page: PageNumber = 1) -> Response:
    with space.database.reading() as db:
        id = editing.require_problem(db, id).id
    listed = {entry.problem.id: entry for entry in listed_problems(space, Selection())}
    shown = listed.pop(id)
    return feature_page(
        request,
        "problems",
        "problem_page.html",
        "problems.js",
        shown=shown,
        others=[entry.problem for entry in listed.values()],
        members=members_of(space, id, (page - 1) * PAGE_SIZE, PAGE_SIZE),
        page=page,
        views=views,
    )


@router.post("/api/problems/{id}/name")
def rename(id: str, body: Naming, space: Space) -> Response:
    return as_json({"id": editing.rename_problem(id, body.name, workspace=space).id})


@router.post("/api/problems/{id}/merges")
def merge(id: str, body: Merging, space: Space) -> Response:
    return as_json({"id": editing.merge_problems(id, body.other, workspace=space).id})


@router.post("/api/problems/{id}/status")
def mark(id: str, body: Marking, space: Space) -> Response:
    return as_json({"id": editing.mark_problem(id, body.status, workspace=space).id})


@router.get("/problems/{id}/check")
def check_page(request: Request, id: str, space: Space, question: bool = False) -> Response:
    return feature_page(
        request, "problems", "problem_check.html", draft=unsaved_check(space, id, question), views=views
    )


@router.post("/api/problems/{id}/checks")
def keep_check(id: str, body: Draft, space: Space) -> Response:
    rubric = save_check(space, id, body.kind == "question", body.text)
    return as_json({"go": f"/judges/rubrics/{rubric}" if rubric else "/judges/rules"})


@router.get("/problems/{id}/tasks.zip")
def tasks(id: str, space: Space) -> Response:
    headers = {"content-disposition": 'attachment; filename="draft-tasks.zip"'}
    return Response(zipped_tasks(space, id), headers=headers, media_type="application/zip")
