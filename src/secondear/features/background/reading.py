"""The jobs that read an upload or pull from a platform. Only the free, local checks are run."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from secondear.features.background.uploads import Upload
from secondear.features.importing.import_ratings import RatingsImport
from secondear.features.problems.batches import problems_in
from secondear.formats.files import File
from secondear.formats.tables import TableOptions
from secondear.pipeline.events import store_events
from secondear.pipeline.identities import merged
from secondear.pipeline.measuring import MeasuringCounts
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.pipeline.run_result import RunConversations
from secondear.pipeline.sources import Sources
from secondear.records.background import Finished
from secondear.records.conversation import Conversation, Failure
from secondear.records.errors import InputError, StoreUnavailable
from secondear.records.fingerprint import fingerprint
from secondear.records.progress import OnProgress, Progress
from secondear.render.numbers import counted
from secondear.store import conversations
from secondear.workspace import Workspace
from secondear.workspace.forgotten import FORGOTTEN

_MOST_NAMED = 20

log = logging.getLogger(__name__)


def read_upload(space: Workspace, arguments: dict[str, Any], on_progress: OnProgress) -> Finished:
    upload = Upload(space, arguments["upload"])
    if upload.is_tidied:
        raise InputError("The files of this upload are no longer kept. Upload them again.")
    upload.unpack(on_progress)
    finished = _Reading(space, arguments, on_progress).read(str(upload.files))
    upload.tidy()
    return finished


def pull_calls(space: Workspace, arguments: dict[str, Any], on_progress: OnProgress) -> Finished:
    return _Reading(space, arguments, on_progress).read(f"{arguments['platform']}:")


@dataclass
class _Reading:
    space: Workspace
    options: dict[str, Any]
    on_progress: OnProgress
    lines: list[str] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)
    failed: list[Failure] = field(default_factory=list)

    def read(self, source: str) -> Finished:
        space = self.space
        self.on_progress(Progress("Looking through the files", 0, None))
        settings = space.settings.with_agent_channel(self.options.get("agent_channel"))
        inputs = Sources([source], settings, TableOptions(), is_confined=True)
        model = settings.transcribe_model if self.options.get("transcribe") else None
        pipeline = Pipeline.of(
            space, ScoringOptions(judges=["builtin"], transcribe_model=model), self.on_progress
        )
        sheets = inputs.take_ratings()
        run = pipeline.start_run() if inputs.has_conversations else None
        has_recordings = self._take_conversations(inputs, pipeline, run) if run else False
        for file in inputs.others:
            if file.kind != "table":
                self._leave_out(file)
            elif not has_recordings:  # or else it was read as a list of calls
                sheets.append(file.uri)
        for sheet in sheets:
            self._take_ratings(sheet)
        for table in inputs.event_sheets:
            events = store_events(space, table, None)
            self.failed += events.failed
            self.lines.append(f"Read {counted(events.count, 'event')}.")
        pipeline.join_events()
        batch = RunConversations(workspace=space, run=run, sources=None) if run else ()
        if batch and problems_in(space, lambda: batch, discovers=True):
            self.links["Problems"] = "/problems"
        self._report_failures()
        if not batch:
            return Finished(self.lines or ["Nothing could be read from these files."], links=self.links)
        return Finished(self.lines, links={"Overview": "/", **self.links}, data={"run": run})

    def _take_conversations(self, inputs: Sources, pipeline: Pipeline, run: int) -> bool:
        """Returns whether there were recordings."""
        selection = self.space.selection((), self.options.get("since"), self.options.get("until"))
        incoming = inputs.incoming(self.space, selection, readmit=bool(self.options.get("readmit")))
        pages = ([self._with_version(item) for item in page] for page in incoming.pages)
        tally = pipeline.take(replace(incoming, pages=pages), selection, run)
        self.failed += tally.failed
        self.lines += _summary(tally)
        for note in tally.notes:
            log.warning("%s", note)
        if tally.left_out[FORGOTTEN]:
            self.links["Forgotten conversations"] = "/forget"
        return incoming.has_audio

    def _with_version(self, item: Conversation | Failure) -> Conversation | Failure:
        version = self.options.get("agent_version")
        if not version or isinstance(item, Failure) or item.agent:
            return item
        if item.is_logged_chat:  # it gets the key that it would have if its log named the version
            return replace(item, agent=version, key=fingerprint(item.id, version, item.turns_hash))
        if item.audio_hash:  # the version alone must not replace the details that are stored
            with self.space.database.reading() as db:
                keys = [key for key, id, _ in conversations.with_audio(db, item.audio_hash) if id == item.id]
                for stored in conversations.with_keys(db, keys[:1]).values():
                    item = merged(item, stored)
        return replace(item, agent=version)

    def _take_ratings(self, sheet: str) -> None:
        try:
            stored = RatingsImport(self.space, [sheet], None, {}).store(bool(self.options.get("readmit")))
        except StoreUnavailable:
            raise
        except InputError as error:
            reason = (
                "it holds no conversations, events or ratings. A list of calls must come with its "
                f"recordings. As ratings: {error}"
            )
            self.failed.append(Failure(source=sheet, error=reason))
            return
        judged = (
            f" and {counted(stored['judge_scores'], 'score')} by judges" if stored["judge_scores"] else ""
        )
        self.lines.append(
            f"Read {counted(stored['ratings'], 'rating')} by people{judged}, "
            f"of {counted(stored['rated_items'], 'conversation')} on {', '.join(stored['dimensions'])}."
        )
        self.lines += _left_out(stored["rows"].left_out)
        for warning in stored["warnings"]:
            log.warning("%s", warning)
        self.links["Validation"] = "/validation"

    def _leave_out(self, file: File) -> None:
        self.failed.append(
            Failure(source=file.uri, error="it is no recording, transcript or sheet in a known form")
        )

    def _report_failures(self) -> None:
        for failure in self.failed[:_MOST_NAMED]:
            log.warning("Left out %s: %s.", failure.source, failure.error.rstrip("."))
        if len(self.failed) > _MOST_NAMED:
            log.warning("%s more files or rows were left out.", f"{len(self.failed) - _MOST_NAMED:,}")


def _summary(tally: MeasuringCounts) -> Sequence[str]:
    line = f"Read {counted(tally.selected, 'conversation')}."
    if tally.reused:
        line += f" {counted(tally.reused, 'was', 'were')} there already."
    if tally.updated:
        line += f" {counted(tally.updated, 'was', 'were')} updated with more turns."
    return [line, *_left_out(tally.rows.left_out)]


def _left_out(counts: Mapping[str, int]) -> list[str]:
    return [f"Left out {count:,}: {reason}." for reason, count in counts.items()]
