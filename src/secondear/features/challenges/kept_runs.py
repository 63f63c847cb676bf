"""Runs that are started in the app: their estimate, their stored result, and each reply with its verdicts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from secondear.features.challenges.analysis import ChallengeResult, Graded
from secondear.features.challenges.challenge import run_challenge
from secondear.features.challenges.editing import kept_set
from secondear.features.challenges.sets import set_file
from secondear.formats.challenges.reader import ChallengeSet
from secondear.llm.models import ModelName
from secondear.records.challenge import Challenge
from secondear.records.conversation import Turn
from secondear.records.errors import InputError, NotFound
from secondear.records.progress import OnProgress
from secondear.records.spending import JudgePlan, first_plans
from secondear.render.pages import write_text
from secondear.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class KeptRun:
    id: str
    finished_at: datetime
    result: ChallengeResult


@dataclass(frozen=True, kw_only=True)
class ItemVerdict:
    key: str
    criterion: str
    met: bool | None
    reason: str


@dataclass(frozen=True, kw_only=True)
class JudgedReply:
    graded: Graded
    turns: Sequence[Turn]  # the last is the reply; there are none if it never came, or was forgotten
    verdicts: list[ItemVerdict]


_RUN = TypeAdapter(KeptRun)


def estimate(space: Workspace, name: str, options: Mapping[str, Any]) -> list[JudgePlan]:
    """Returns what a run would send, and sends nothing. `options` are those of `run_challenge`."""
    # Only a provider's model may be named: the user's own agent would be code to run, or an address.
    ModelName.parse(options["agent"], "The model", "")
    ModelName.parse(options["judge"], "The judge", "")
    if options["input"] == "audio":
        if ModelName.parse(options["agent"]).is_text_only:
            raise InputError(f"{options['agent']} cannot hear audio. Give it the words instead.")
        rows = ChallengeSet(str(kept_set(space, name))).read(with_audio=True)
        if not any(turn.audio for row in rows if isinstance(row, Challenge) for turn in row.turns):
            raise InputError("This set has no recordings. Give the model the words instead.")
    return first_plans(
        lambda confirm: run_challenge(kept_set(space, name), **options, confirm=confirm, workspace=space)
    )


def run_and_keep(
    space: Workspace, name: str, id: str, options: Mapping[str, Any], on_progress: OnProgress
) -> ChallengeResult:
    result = run_challenge(kept_set(space, name), **options, workspace=space, on_progress=on_progress)
    run = KeptRun(id=id, finished_at=datetime.now(UTC), result=result)
    write_text(_folder(space, name) / f"{id}.json", _RUN.dump_json(run).decode())
    return result


def kept_runs(space: Workspace, name: str) -> list[KeptRun]:
    """Returns a set's runs, the newest first."""
    runs = (_RUN.validate_json(file.read_bytes()) for file in _folder(space, name).glob("*.json"))
    return sorted(runs, key=lambda run: run.finished_at, reverse=True)


def kept_run(space: Workspace, name: str, id: str) -> KeptRun:
    file = _folder(space, name) / f"{id}.json"
    if not (re.fullmatch(r"[0-9a-f]{16}", id) and file.exists()):
        raise NotFound(f'The set "{name}" has no such run.')
    return _RUN.validate_json(file.read_bytes())


def judged_replies(space: Workspace, result: ChallengeResult) -> list[JudgedReply]:
    """Returns the replies, those with a failed item first.

    Their words are read from the workspace and not from the run's file, so that forgetting reaches them.
    """
    replies = []
    for graded in result.runs[0].items:
        met = dict(zip(graded.keys, graded.met, strict=False))
        stored = list(space.scored(list(graded.keys)))
        verdicts = [
            ItemVerdict(
                key=scored.conversation.key,
                criterion=str(scored.conversation.attributes.get("goal", "")),
                met=met.get(scored.conversation.key),
                reason=" ".join(
                    score.reason
                    for judgement in scored.judgements
                    if judgement.source.name == result.judge
                    for score in judgement.scores
                ),
            )
            for scored in stored
        ]
        turns = stored[0].conversation.turns if stored else ()
        replies.append(JudgedReply(graded=graded, turns=turns, verdicts=verdicts))
    return sorted(replies, key=lambda reply: (False not in reply.graded.met, reply.graded.is_whole))


def _folder(space: Workspace, name: str) -> Path:
    return set_file(space, name).parent / "runs" / name
