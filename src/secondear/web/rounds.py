"""The lead's side of rating rounds."""

from fastapi import APIRouter, Request, Response

from secondear.features.rounds.removing import delete_round, remove_rater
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
    return app_page(
        request, "rounds.html", "rounds.js", rounds=rounds(workspace=space), rubrics=rubrics, usual=usual
    )


@router.get("/rounds/{number}")
def round_page(request: Request, number: int, space: Space) -> Response:
    progress = rounds(number, workspace=space)[0]
    disputed = space.scored(list({dispute.key for dispute in progress.disputes}))
    recorded = {scored.conversation.key for scored in disputed if scored.conversation.tracks}
    return app_page(request, "round.html", "rounds.js", progress=progress, choices=choices, recorded=recorded)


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
    only_ticked: bool = False  # else no dimension means all


@router.post("/api/rounds")
def create(body: Plan, space: Space) -> Response:
    if body.only_ticked and not body.dimension:
        raise InputError("Tick at least one dimension for the raters to answer.")
    body.rater = _one_each(body.rater)
    offered = offered_rubrics(space)  # a request may not name just any file
    if body.rubric and body.rubric not in offered:
        raise InputError(f"The rubric must be one of {', '.join(offered)}")
    if body.rubric:
        body.rubric = offered[body.rubric][0]
    return announced(create_round(**body.model_dump(exclude={"only_ticked"}), workspace=space))


class Rater(Body):
    rater: str


class Raters(Body):
    rater: list[str]


@router.post("/api/rounds/{number}/raters")
def add(number: int, body: Raters, space: Space) -> Response:
    return announced(add_rater(number, _one_each(body.rater), workspace=space))


@router.post("/api/rounds/{number}/raters/remove")
def remove(number: int, body: Rater, space: Space) -> Response:
    remove_rater(space, number, body.rater)
    return as_json({})


@router.delete("/api/rounds/{number}")
def delete(number: int, space: Space) -> Response:
    delete_round(space, number)
    return as_json({})


class RoundClosing(Body):
    reopen: bool = False


@router.post("/api/rounds/{number}/close")
def close(number: int, body: RoundClosing, space: Space) -> Response:
    close_round(number, reopen=body.reopen, workspace=space)
    return as_json({})


def _one_each(raters: list[str]) -> list[str]:
    """An empty list of languages keeps a name such as "Smith, John" from being split at its comma."""
    return [rater if "=" in rater else f"{rater}=" for rater in raters]


def announced(new_round: NewRound) -> Response:
    next_page = f"/rounds/{new_round.number}" if new_round.number else None
    return as_json(vars(new_round) | {"lines": new_round_lines(new_round), "next": next_page})
