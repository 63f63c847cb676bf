"""Saved challenges: reading, changing and running them."""

import secrets
from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from secondear.features.background import start
from secondear.features.challenges import views
from secondear.features.challenges.editing import delete_challenge, edit_challenge, kept_challenge, kept_set
from secondear.features.challenges.kept_runs import estimate, judged_replies, kept_run, kept_runs
from secondear.features.challenges.sets import challenges_in
from secondear.records.challenge import AXES
from secondear.records.errors import InputError, NotFound
from secondear.web.replies import Body, Space, app_page, as_json

router = APIRouter()


@router.get("/challenges/sets/{name}")
def set_page(request: Request, name: str, space: Space) -> Response:
    challenges = challenges_in(kept_set(space, name))
    runs = kept_runs(space, name)
    return app_page(
        request, "challenge_set.html", "challenge_set.js", name=name, challenges=challenges, runs=runs
    )


@router.get("/challenges/sets/{name}/challenge")
def challenge_page(request: Request, name: str, id: str, space: Space) -> Response:
    challenge = kept_challenge(space, name, id)
    axes = dict.fromkeys([*AXES, challenge.axis])
    return app_page(request, "challenge_edit.html", name=name, challenge=challenge, axes=axes)


@router.get("/challenges/sets/{name}/audio")
def turn_audio(name: str, id: str, turn: int, space: Space) -> Response:
    turns = kept_challenge(space, name, id).turns
    if not (0 <= turn < len(turns) and turns[turn].audio):
        raise NotFound("This turn has no recording.")
    return Response(turns[turn].audio, media_type="audio/wav")


@router.get("/challenges/sets/{name}/runs/{id}")
def run_page(request: Request, name: str, id: str, space: Space) -> Response:
    result = kept_run(space, name, id).result
    replies = judged_replies(space, result)
    return app_page(request, "challenge_run.html", name=name, result=result, replies=replies, views=views)


class Chosen(Body):
    id: str


class Edit(Chosen):
    seen: str
    axis: str = Field(pattern=r"^\w{1,64}$")
    words: dict[int, str] = {}  # by the turn's place
    rubric: str = ""  # an item a line
    instructions: str = ""


@router.post("/api/challenges/sets/{name}/edit")
def edit(name: str, body: Edit, space: Space) -> Response:
    edit_challenge(
        space,
        name,
        body.id,
        seen=body.seen,
        axis=body.axis,
        words=[text for _, text in sorted(body.words.items())],
        rubric=body.rubric.splitlines(),
        instructions=body.instructions.replace("\r\n", "\n"),
    )
    return as_json({})


@router.post("/api/challenges/sets/{name}/delete")
def delete(name: str, body: Chosen, space: Space) -> Response:
    delete_challenge(space, name, body.id)
    return as_json({})


class RunOptions(Body):
    agent: str
    judge: str
    input: Literal["text", "audio"] = "text"
    challenge: list[str] = []
    max_cost: float | None = Field(None, ge=0)


@router.post("/api/challenges/sets/{name}/estimate")
def estimate_run(name: str, body: RunOptions, space: Space) -> Response:
    plans = estimate(space, name, body.model_dump(exclude={"max_cost"}))
    costs = [plan.usage.cost_usd for plan in plans]
    lines = [str(plan) for plan in plans] or ["Every reply and verdict is stored already, so this is free."]
    return as_json({"lines": lines, "cost_usd": None if None in costs else sum(filter(None, costs))})


@router.post("/api/challenges/sets/{name}/runs")
def start_run(name: str, body: RunOptions, space: Space) -> Response:
    options = body.model_dump(exclude={"max_cost"})
    plans = estimate(space, name, options)
    if body.max_cost is None and plans and all(plan.usage.cost_usd is not None for plan in plans):
        raise InputError("Give the most that this run may cost.")
    arguments = {"set": name, "id": secrets.token_hex(8), "options": options, "max_cost": body.max_cost}
    job = start(space, "challenge", f"Run the challenges of {name} on {body.agent}", arguments)
    return as_json({"next": f"/jobs/{job}"})
