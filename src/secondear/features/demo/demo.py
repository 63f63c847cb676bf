"""A workspace with something on every page. All of it is synthetic, and named so."""

import csv
import json
import logging
import random
import shutil
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from secondear.features.audit.audit import audit
from secondear.features.challenges.sets import add_to, open_set, set_file
from secondear.features.defects.inject import inject
from secondear.features.demo import story
from secondear.features.gate.gate import gate
from secondear.features.importing.import_data import import_data
from secondear.features.monitor.readings import Cohorts
from secondear.features.monitor.watching import incidents_of, take_in
from secondear.features.rounds.rater_tasks import respond, task_for
from secondear.features.rounds.rounds import create_round
from secondear.features.run.run import SAMPLES, measure_stored, run
from secondear.features.validation.validate import validate
from secondear.pipeline.run_result import RunResult
from secondear.records.challenge import Challenge
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, Progress, quietly
from secondear.store import alerts, conversations, rounds
from secondear.workspace import PathLike, Workspace
from secondear.workspace.forget import erase

_RATED = 200
_ROUND = "Demo, by simulated raters"
_SET = "demo-synthetic"
_CHALLENGES = Path(__file__).parents[2] / "challenges"
_WATCHED = f"{story.CAREFUL}.{story.DIMENSION}"

log = logging.getLogger(__name__)


def demo(**options: Any) -> RunResult:
    """Runs `run` on twelve bundled calls, and returns its result.

    Unless the workspace has other conversations, it also gets chats, ratings, verdicts, gates and an alert.
    """
    result = run(SAMPLES, **options)
    space = Workspace(options.get("workspace"))
    with space.database.reading() as db:
        has_others = conversations.any_from(db, ["production", "simulated"])
        is_filled = _WATCHED in alerts.stream_names(db)
    if has_others:
        log.warning("This workspace has your own conversations. For the whole demo, give a new --workspace.")
    elif not (is_filled or result.dry_run):
        _fill(space, options.get("on_progress", quietly))
    return result


def demo_files(folder: PathLike) -> Path:
    """Writes what the demo is made from, as a user would have it: recordings, a chat log and sheets."""
    out = Path(folder).expanduser().absolute()
    try:
        if out.exists() and any(out.iterdir()):
            raise InputError(f"{out} is not empty; name a new folder")
        shutil.copytree(SAMPLES, out / "calls")
        chats = _write_chats(out)
        _write_scores(out / "ratings.csv", random.Random(0).sample(chats, _RATED), story.RATERS, "human")
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}; choose another folder") from error
    return out


def remove_demo(*, workspace: PathLike | None = None) -> int:
    """Removes the demo and returns how many conversations it had.

    Its gates stay, since that record is append-only.
    """
    if not (space := Workspace(workspace)).has_database:
        return 0
    with space.database.reading() as db:
        keys = set(conversations.keys_where(db, "origin", ["demo"]))
    count = erase(space, keys, dry_run=False).conversations
    with space.database.writing() as db:
        alerts.remove_stream(db, _WATCHED)
    shutil.rmtree(space.folder / "demo", ignore_errors=True)
    set_file(space, _SET).unlink(missing_ok=True)
    return count


def _fill(space: Workspace, on_progress: OnProgress) -> None:
    """Fills the workspace. Every step is safe to repeat, and the last step marks the demo as complete."""
    steps = [_plant, _import_chats, _rate, _analyse, _add_challenges, _watch]
    for done, step in enumerate(steps):
        on_progress(Progress("Filling the demo", done, len(steps)))
        step(Workspace(space))


def _plant(space: Workspace) -> None:
    inject(out=space.folder / "demo" / "planted", severity="moderate", where="id<call-04", workspace=space)
    with space.database.reading() as db:
        keys = conversations.keys_where(db, "origin", ["planted"])
    measure_stored(space, keys, quietly)


def _import_chats(space: Workspace) -> None:
    folder = space.folder / "demo"
    _write_chats(folder)
    import_data(folder / "chats.jsonl", folder / "judges.csv", rubric="task", workspace=space)


def _rate(space: Workspace) -> None:
    chats = {chat.id: chat for chat in story.chats()}
    number = create_round(
        name=_ROUND,
        rater=story.RATERS,
        rubric="task",
        dimension=story.DIMENSION,
        size=_RATED,
        where="layout=text",
        workspace=space,
    ).number
    with space.database.reading() as db:
        assigned = rounds.assigned(db, round=number)
    for assignment in assigned:
        chat = chats[task_for(space, assignment.rater, assignment.id).conversation.id]
        respond(
            space,
            assignment.rater,
            assignment.id,
            answers={story.DIMENSION: str(chat.opinion_of(assignment.rater))},
        )


def _analyse(space: Workspace) -> None:
    validate(workspace=space)
    audit(workspace=space)
    for baseline, candidate in pairwise(list(story.SUCCESS_RATES)[1:]):
        gate(baseline=baseline, candidate=candidate, workspace=space)


def _add_challenges(space: Workspace) -> None:
    file = set_file(space, _SET)
    file.unlink(missing_ok=True)
    for challenge in open_set(space, str(_CHALLENGES / "sample.jsonl")).read(with_audio=True):
        if isinstance(challenge, Challenge):
            add_to(file, challenge)


def _watch(space: Workspace) -> None:
    """Monitors the last two releases as if they had come in live. Real traffic shares no metric with them."""
    cohorts = Cohorts({})
    live_agents = list(story.SUCCESS_RATES)[-2:]
    readings = []
    for scored in space.all_scored():
        if scored.conversation.agent not in live_agents:
            continue
        value = scored.by_judge.get(story.CAREFUL, {}).get(story.DIMENSION)
        if value is not None:
            readings.append(cohorts.reading(scored, {_WATCHED: (value, "higher")}))
    with incidents_of(space) as (db, incidents):
        take_in(db, readings, space.settings, incidents)


def _write_chats(folder: Path) -> list[story.Chat]:
    folder.mkdir(parents=True, exist_ok=True)
    chats = list(story.chats())
    (folder / "chats.jsonl").write_text("".join(f"{json.dumps(chat.record)}\n" for chat in chats))
    _write_scores(folder / "judges.csv", chats, story.JUDGES, "judge")
    return chats


def _write_scores(file: Path, chats: Iterable[story.Chat], sources: Sequence[str], kind: str) -> None:
    rows = (
        (chat.id, name, kind, story.DIMENSION, chat.opinion_of(name)) for chat in chats for name in sources
    )
    with file.open("w", newline="") as out:
        csv.writer(out).writerows([("item", "rater", "kind", "dimension", "score"), *rows])
