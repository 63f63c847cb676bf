"""Storing what has arrived, with the work that it needs, in one transaction."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from secondear.features.monitor import traces
from secondear.features.monitor.arrivals import Arrival
from secondear.formats import events as event_sheets
from secondear.formats.tables import TableOptions, read_table
from secondear.formats.vendors.webhooks import BODY
from secondear.pipeline.events import store_events
from secondear.pipeline.identities import merged, with_what_is_stored
from secondear.pipeline.jobs import Scoring
from secondear.pipeline.namesakes import with_namesakes
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.pipeline.platform_import import recording_path
from secondear.pipeline.tool_sources import ToolSources
from secondear.records.conversation import Conversation
from secondear.records.errors import InputError, StoreUnavailable
from secondear.records.monitoring import QueuedJob
from secondear.store import aliases, assessments, conversations, jobs, traffic
from secondear.store.database import Connection
from secondear.workspace import Workspace
from secondear.workspace.forgotten import forgotten_among

_MOST_CHECKED_AGAIN = 1000  # while a request waits; a later "run" brings any older ones up to date

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Intake:
    space: Workspace
    scoring: Scoring

    @classmethod
    def of(cls, space: Workspace) -> Self:
        return cls(space, Pipeline.of(space, ScoringOptions(hears_audio=False)).scoring)

    def store(self, arrivals: Sequence[Arrival], check_now: bool) -> None:
        """Stores arrivals; storing one twice changes nothing.

        Without `check_now`, the text checks are left to the workers.
        """
        masker = self.scoring.masker
        new = [conversation for arrival in arrivals for conversation in arrival.conversations]
        if masker:
            new = [masker.conversation(conversation) for conversation in new]
        steps = [step for arrival in arrivals for step in arrival.steps]
        spans = list(traces.to_store(steps, self.space.settings, masker))
        with self.space.database.writing() as db:
            new = self._matched(db, new, arrivals)
            traced = {conversation.key: conversation for conversation in traces.grown_by(db, spans)}
            kept_out = _keep_out_forgotten(db, [*new, *traced.values()])
            new = [conversation for conversation in new if conversation.key not in kept_out]
            traced = {key: conversation for key, conversation in traced.items() if key not in kept_out}
            for arrival in arrivals:
                arrival.forgotten_keys.update(kept_out.intersection(arrival.stored_keys.values()))
            changed = []
            for call in filter(_may_have_copies, new):
                saved = self._save(db, [_with_other_copy(db, call)], {})
                changed += saved
                aliases.add(db, {_call_name(call): conversation.key for conversation in saved})
            rest = [conversation for conversation in new if not _may_have_copies(conversation)]
            changed += self._save(db, [*rest, *traced.values()], traced)
            fetches = [arrival.fetch for arrival in arrivals if arrival.fetch]
            for job in fetches:
                if job.subject in kept_out:  # its sound may have come with it
                    for vendor in job.payload:
                        recording_path(self.space, vendor, job.subject).unlink(missing_ok=True)
            fetches = [job for job in fetches if job.subject not in kept_out]
            other_keys = aliases.keys_of(db, [job.subject for job in fetches])
            for job in fetches:
                jobs.extend(db, replace(job, subject=other_keys.get(job.subject, job.subject)))
            if check_now:
                self._check(db, changed)

    def _matched(
        self, db: Connection, new: Sequence[Conversation], arrivals: Sequence[Arrival]
    ) -> list[Conversation]:
        """Finds the chats that are updates, and tells each arrival the keys of its conversations."""
        matched = with_namesakes(db, new, self.space.settings, self.scoring.masker)
        keys = {sent.key: conversation.key for sent, conversation in zip(new, matched, strict=True)}
        for arrival in arrivals:
            arrival.stored_keys.update({sent.key: keys[sent.key] for sent in arrival.conversations})
        return matched

    def _save(
        self, db: Connection, new: Sequence[Conversation], traced: dict[str, Conversation]
    ) -> list[Conversation]:
        changed = []
        settings = self.space.settings
        tool_sources = ToolSources()
        pairs = tool_sources.mark(db, with_what_is_stored(db, new, settings))
        labelled = self.scoring.language_finder().labelled([conversation for conversation, _ in pairs])
        for conversation, (_, old) in zip(labelled, pairs, strict=True):
            whole = traced.get(conversation.key)
            if whole and whole.started_at == conversation.started_at:  # no span has expired
                conversation = replace(conversation, turns=whole.turns)
            if conversation != old:
                changed.append(conversation)
        known = {old.key for _, old in pairs if old}
        conversations.save(db, [conversation for conversation in changed if conversation.key in known])
        conversations.add(db, [conversation for conversation in changed if conversation.key not in known])
        conversations.replace_awaited(db, changed)
        if tool_sources.has_examples:
            self._check_claims_again(db, tool_sources.remember(db)[:_MOST_CHECKED_AGAIN])
        traffic.add(db, [conversation.key for conversation in changed])
        jobs.add(
            db, [scoring_job(conversation) for conversation in changed if conversation.key not in traced]
        )
        jobs.add(
            db,
            [scoring_job(conversation) for conversation in changed if conversation.key in traced],
            settings.monitor.settle_s,
        )
        return changed

    def _check_claims_again(self, db: Connection, keys: Sequence[str]) -> None:
        """Checks the conversations that came before their source first showed that it logs tools."""
        stored = conversations.with_keys(db, keys).values()
        earlier = [replace(conversation, source_records_tools=True) for conversation in stored]
        conversations.save(db, earlier)
        self._check(db, earlier)

    def _check(self, db: Connection, changed: Sequence[Conversation]) -> None:
        latest = conversations.with_keys(db, [conversation.key for conversation in changed])
        stored = assessments.current(db, list(latest))
        for key, conversation in latest.items():
            try:
                new_assessments = self.scoring.job(conversation, stored[key]).done().new_assessments
            except Exception:  # the workers will try it, and park it
                continue
            assessments.add(db, [(key, assessment) for assessment in new_assessments])


def scoring_job(conversation: Conversation) -> QueuedJob:
    return QueuedJob(kind="hear" if conversation.tracks else "score", subject=conversation.key)


def take_events(space: Workspace, body: bytes) -> tuple[int, list[str]]:
    """Stores events as `import` does. Returns how many were stored, and the errors of the rest."""
    with ExitStack() as stack:
        try:
            file = Path(stack.enter_context(TemporaryDirectory()), "events.json")
            file.write_bytes(body)
        except OSError as error:  # on a full disk, Python may report that it has no temporary folder
            raise StoreUnavailable(
                f"A temporary file cannot be written: {error}. Free some disk space."
            ) from error
        try:
            table = read_table(str(file), options=TableOptions())
            if not event_sheets.is_event_sheet(table):
                raise InputError(f'{BODY}: an event needs "event", and "conversation_id" or "user" and "at"')
            events = store_events(space, table, None)
        except InputError as error:
            raise type(error)(str(error).replace(str(file), BODY)) from None
    if events.failed and not events.count:
        raise InputError(f"{BODY}, {events.failed[0].error}")
    return events.count, [failure.error for failure in events.failed]


def _keep_out_forgotten(db: Connection, new: Sequence[Conversation]) -> set[str]:
    """Returns the keys of those that were forgotten earlier, and removes the spans that they came with."""
    keys = set(forgotten_among(db, new))
    keys -= set(conversations.keys_where(db, "key", keys))
    if keys:
        conversations.remove(db, keys)
        log.warning("Left out %s of the live conversations, because they were forgotten earlier.", len(keys))
    return keys


def _may_have_copies(call: Conversation) -> bool:
    return call.grows and {"call_sid", "platform"} <= call.attributes.keys()


def _call_name(call: Conversation) -> str:
    return f"call {call.attributes.get('call_sid')}"


def _with_other_copy(db: Connection, call: Conversation) -> Conversation:
    """Links a call to another platform's copy of it. Both know the telephone call by Twilio's id."""
    known = aliases.keys_of(db, [_call_name(call), call.key])
    key = known.get(_call_name(call), call.key)
    if call.key in known or key == call.key:
        return call
    stored = conversations.with_keys(db, [key, call.key])
    other = stored[key]
    same_platform = call.attributes["platform"] == other.attributes.get("platform")
    both_recorded = "recording_sid" in call.attributes and "recording_sid" in other.attributes
    if same_platform or both_recorded:
        return call  # another leg, or a second recording
    if earlier := stored.get(call.key):  # a part of it came before anything named the telephone call
        call = merged(call, earlier)
        jobs.extend(db, QueuedJob(kind="fetch", subject=key), taking_over=call.key)
        conversations.remove(db, [call.key])
    aliases.add(db, {call.key: key})
    return call
