"""The lead's side of rating rounds."""

from fastapi import APIRouter, Request, Response

from secondear.features.rounds.rounds import NewRound, add_rater, close_round, create_round, rounds
from secondear.features.rounds.views import new_round_lines
from secondear.records.errors import InputError
from secondear.records.round import SampleKind, choices
from secondear.web.replies import Body, Space, app_page, as_json
from secondear.workspace.rubric import offered_rubrics

router = APIRouter()


@router.get("/rounds")
def rounds_page(request: Request, space: Space) -> Response:
    rubrics = {name: rubric for name, (_, rubric) in offered_rubrics(space).items()}
    usual = "voice" if space.has_audio() else "task"
    return app_page(request, "rounds.html", rounds=rounds(workspace=space), rubrics=rubrics, usual=usual)


@router.get("/rounds/{number}")
def round_page(request: Request, number: int, space: Space) -> Response:
    return app_page(request, "round.html", progress=rounds(number, workspace=space)[0], choices=choices)


class Plan(Body):
    rater: list[str] = []
    rubric: str | None = None
    dimension: list[str] = []
    raters_per_item: int = 2
    size: int = 50
    sample: SampleKind | None = None
    by: list[str] = []
    planted: int = 0
    practice: int = 0
    hours: float | None = None
    tag: list[str] = []
    name: str | None = None
    seed: int = 0
    where: list[str] = []
    since: str | None = None
    until: str | None = None
    dry_run: bool = False


@router.post("/api/rounds")
def create(body: Plan, space: Space) -> Response:
    offered = offered_rubrics(space)  # a request may not name just any file
    if body.rubric and body.rubric not in offered:
        raise InputError(f"The rubric must be one of {', '.join(offered)}")
    if body.rubric:
        body.rubric = offered[body.rubric][0]
    return announced(create_round(**body.model_dump(), workspace=space))


class Raters(Body):
    rater: list[str]


@router.post("/api/rounds/{number}/raters")
def add(number: int, body: Raters, space: Space) -> Response:
    return announced(add_rater(number, body.rater, workspace=space))


class RoundClosing(Body):
    reopen: bool = False


@router.post("/api/rounds/{number}/close")
def close(number: int, body: RoundClosing, space: Space) -> Response:
    close_round(number, reopen=body.reopen, workspace=space)
    return as_json({})


def announced(new_round: NewRound) -> Response:
    next_page = f"/rounds/{new_round.number}" if new_round.number else new_round.number
    return as_json(vars(new_round) | {"lines": new_round_lines(new_round), "next": next_page})
