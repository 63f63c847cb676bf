"""Runs that are started in the app: their estimate, their stored result, and each reply with its verdicts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from secondear.features.challenges.analysis import ChallengeResult, Graded
from secondear.features.challenges.arms import ChallengeOptions
from secondear.features.challenges.challenge import ask_and_judge
from secondear.features.challenges.editing import kept_set
from secondear.features.challenges.replies import ASKING
from secondear.features.challenges.sets import has_audio, set_file
from secondear.features.simulation.paying import pool_for
from secondear.formats.challenges.reader import ChallengeSet
from secondear.llm.models import ModelName
from secondear.records.conversation import Turn
from secondear.records.errors import InputError, NotFound
from secondear.records.progress import OnProgress, Progress, quietly
from secondear.records.spending import Confirm, JudgePlan, first_plans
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
    """Returns what a run would send, and sends nothing. `options` are fields of `ChallengeOptions`."""
    chosen = ChallengeOptions(**options)
    # Only a provider's model may be named: the user's own agent would be code to run, or an address.
    model = ModelName.parse(options["agent"], "The model", "")
    ModelName.parse(chosen.judge, "The judge", "")
    source = ChallengeSet(str(kept_set(space, name)))
    if chosen.input == "audio" and model.is_text_only:
        raise InputError(f"{chosen.agent} cannot hear audio. Give it the words instead.")
    if chosen.input == "audio" and not has_audio(source):
        raise InputError("This set has no recordings. Give the model the words instead.")

    def run(confirm: Confirm) -> None:
        ask_and_judge(space, source, pool_for(space.settings, confirm=confirm), chosen, quietly)

    return first_plans(run)


def run_and_keep(
    space: Workspace,
    name: str,
    id: str,
    options: Mapping[str, Any],
    max_cost_usd: float | None,
    on_progress: OnProgress,
) -> ChallengeResult:
    """Runs a set, or goes on with a run that was interrupted, and stores the result under `id`.

    A stored reply has no cost, so what the agent has cost is noted in a file, and comes off the cap of a
    later try. The judge's earlier cost is for the caller to take off.
    """
    source = ChallengeSet(str(kept_set(space, name)))
    cost_file = _folder(space, name) / f"{id}.usd"
    earlier_usd = float(cost_file.read_text()) if cost_file.exists() else 0.0
    if max_cost_usd is not None:
        max_cost_usd = max(0.0, max_cost_usd - earlier_usd)
    pool = pool_for(space.settings, max_cost_usd=max_cost_usd)

    def note_cost() -> None:
        write_text(cost_file, str(earlier_usd + pool.budget.spent_usd))

    def note_cost_and_report(progress: Progress) -> None:
        if progress.stage == ASKING:
            note_cost()
        on_progress(progress)

    try:
        result = ask_and_judge(space, source, pool, ChallengeOptions(**options), note_cost_and_report)
    finally:
        note_cost()  # with the requests that an interruption cut short
    run = KeptRun(id=id, finished_at=datetime.now(UTC), result=result)
    write_text(_folder(space, name) / f"{id}.json", _RUN.dump_json(run).decode())
    cost_file.unlink()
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
