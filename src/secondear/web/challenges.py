"""Improvising challenges by keyboard or microphone."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import Base64Bytes, Field

from secondear.features.challenges.recording import answer_turn, destination, save_challenge
from secondear.features.challenges.sets import challenges_in, export_challenge, kept_sets, set_file
from secondear.records.challenge import AXES, ChallengeTurn
from secondear.records.errors import NotFound
from secondear.render.pages import embedded_json
from secondear.web.replies import Body, Space, app_page, as_json

router = APIRouter()
_SCENARIOS_OFFERED = 200


class Spoken(Body):
    role: Literal["caller", "agent"]
    text: str = ""
    audio: Base64Bytes | None = None


class ChallengeTalk(Body):
    turns: list[Spoken] = Field(max_length=100)

    def history(self) -> list[ChallengeTurn]:
        return [
            ChallengeTurn(role=turn.role, text=turn.text.strip(), audio=turn.audio) for turn in self.turns
        ]


class ReplyRequest(ChallengeTalk):
    agent: str
    instructions: str = ""
    transcribe: bool = False


class Saving(ChallengeTalk):
    set: str
    axis: str
    rubric: list[str] = Field(max_length=100)
    tags: list[Literal["sound_cue", "conditional"]] = []
    scenario: str = ""
    instructions: str = ""


@router.get("/challenges")
def challenges_page(request: Request, space: Space) -> Response:
    sets = kept_sets(space)
    scenarios = [
        {
            "axis": challenge.axis,
            "scenario": challenge.scenario,
            "rubric": challenge.criteria,
            "instructions": challenge.instructions,
            "lines": [turn.text for turn in challenge.caller_turns],
        }
        for items in sets.values()
        for challenge in items
        if challenge.written_by.startswith("model")
    ][-_SCENARIOS_OFFERED:]
    data = embedded_json({"scenarios": scenarios, "axes": AXES})
    return app_page(
        request,
        "challenges.html",
        "challenges.js",
        sets=sets,
        axes=AXES,
        scenarios=scenarios,
        data=data,
        whisper_model=space.settings.transcribe_model,
    )


@router.get("/challenges/{name}.parquet")
def download(name: str, space: Space) -> Response:
    if not (file := set_file(space, name)).exists():
        raise NotFound(f'There is no set "{name}".')
    with TemporaryDirectory() as folder:
        out = Path(folder, "set.parquet")
        export_challenge(file, out, workspace=space)
        return Response(out.read_bytes(), media_type="application/vnd.apache.parquet")


@router.get("/api/challenges/destination")
def where_to(agent: str, space: Space) -> Response:
    return as_json({"host": destination(space, agent)})


@router.post("/api/challenges/reply")
def reply(body: ReplyRequest, space: Space) -> Response:
    return as_json(answer_turn(space, body.agent, body.instructions, body.history(), body.transcribe))


@router.post("/api/challenges")
def save(body: Saving, space: Space) -> Response:
    id = save_challenge(
        space, body.set, body.axis, body.history(), body.rubric, body.tags, body.scenario, body.instructions
    )
    return as_json({"id": id, "count": len(challenges_in(set_file(space, body.set)))})
