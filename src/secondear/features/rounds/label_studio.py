"""A round rated in Label Studio rather than here."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from secondear.audio.playback import write_playable
from secondear.features.rounds.analysis.assigning import assignment_of
from secondear.features.rounds.rater_tasks import RatingTask, store_response
from secondear.features.rounds.rounds import round_numbered
from secondear.formats import label_studio
from secondear.formats.json_records import json_records
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.result import Result
from secondear.records.score import rater_source
from secondear.scorers.model_judge.context import context_for_people
from secondear.scorers.model_judge.presentation import shown_turns
from secondear.store import assessments, conversations, rounds
from secondear.store.database import Connection
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_pairs, plain_name


@dataclass(kw_only=True)
class RoundTransfer(Result):
    count: int = 0  # of tasks written, or of annotations read
    failed: list[Failure] = field(default_factory=list)


def export_round(
    round: int,
    out: PathLike,
    *,
    audio_url: str = "/data/local-files/?d=audio/",
    workspace: PathLike | None = None,
) -> RoundTransfer:
    """Writes tasks.json, config.xml and the audio into the folder `out`, as blind as the round is here."""
    space = Workspace(workspace)
    folder = Path(out)
    result = RoundTransfer()
    tasks = []
    with space.database.reading() as db:
        exported = round_numbered(rounds.every(db), round)
        items = {item.conversation: item.id for item in rounds.items(db, round) if item.purpose != "practice"}
    listens = "audio" in exported.rubric.sees
    try:
        (folder / "audio" if listens else folder).mkdir(parents=True, exist_ok=True)
        for scored in space.scored(list(items)):
            conversation = scored.conversation
            id = items[scored.conversation.key]
            try:
                if listens:
                    write_playable(conversation, scored.layout == "split", folder / "audio" / f"{id}.wav")
            except InputError as error:
                result.failed.append(Failure(source=conversation.source, error=str(error)))
                continue
            goal = conversation.attributes.get("goal") if "goal" in exported.rubric.sees else None
            tasks.append(
                label_studio.task(
                    id,
                    f"{audio_url}{id}.wav" if listens else None,
                    goal,
                    shown_turns(conversation, exported.rubric),
                    context_for_people(conversation, exported.rubric),
                )
            )
        (folder / "tasks.json").write_text(json.dumps(tasks, indent=1, ensure_ascii=False), "utf-8")
        (folder / "config.xml").write_text(label_studio.labelling_config(exported), "utf-8")
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}; choose another --out") from error
    result.count = len(tasks)
    return result


def import_round(
    source: PathLike,
    *,
    rater: Mapping[str, str] | Sequence[str] | str = (),
    workspace: PathLike | None = None,
) -> RoundTransfer:
    """Reads Label Studio's JSON export. `rater` gives its annotators our names, each ID_OR_EMAIL=NAME."""
    space = Workspace(workspace)
    result = RoundTransfer()
    names = as_pairs(rater, "--rater", "ID_OR_EMAIL=NAME")
    for _, place, record in json_records(os.fspath(source)):
        try:
            if isinstance(record, InputError):
                raise record
            annotations = list(label_studio.annotations(record, place))
            with space.database.writing() as db:
                for annotation in annotations:
                    _store(db, annotation, _rater_name(annotation.annotator, names))
            result.count += len(annotations)
        except InputError as error:
            result.failed.append(
                Failure(source=os.fspath(source), error=str(error).removeprefix(f"{source}, "))
            )
    if result.failed and not result.count:
        raise InputError(f"{source}, {result.failed[0].error}")
    return result


def _rater_name(annotator: str, names: Mapping[str, str]) -> str:
    if name := names.get(annotator):
        return name
    return f"annotator {annotator}" if annotator.isdecimal() else annotator


def _store(db: Connection, annotation: label_studio.Annotation, rater: str) -> None:
    try:
        if not (round_and_item := rounds.item(db, annotation.item)):
            raise InputError("its item is in no round of this workspace, or was forgotten")
        round_number, item = round_and_item
        round = rounds.every(db)[round_number]
        for old in rounds.assigned(db, item=item.id):
            if old.response.annotator == annotation.annotator and old.rater != rater:  # one person, renamed
                rounds.unassign(db, [old.id])
                for dimension in round.rubric.dimensions:
                    assessments.retire(
                        db, [item.conversation], rater_source("person", old.rater, dimension.metric), [0]
                    )
        assigned = rounds.assigned(db, item=item.id, rater=plain_name(rater, "A rater"))
        if not assigned:
            assigned = [assignment_of(round, item, rater)]
            rounds.assign(db, assigned)
        conversation = conversations.with_keys(db, [item.conversation])[item.conversation]
        store_response(db, RatingTask(round, item, assigned[0], conversation), annotation.response)
    except InputError as error:
        raise InputError(f"{annotation.place}: {error}") from None
