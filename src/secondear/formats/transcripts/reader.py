"""Tells which files are transcripts, and reads them as conversations."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from secondear.formats.call_details import read_details
from secondear.formats.conversations.reading import Context, Read
from secondear.formats.files import File
from secondear.formats.json_records import json_records, opening_bytes, opening_text
from secondear.formats.json_text import read_bytes, storable
from secondear.formats.malformed import MALFORMED, malformed
from secondear.formats.tables import decode_text, normal_name
from secondear.formats.transcripts.naming import call_path_of_file
from secondear.formats.transcripts.plain_text import read_plain_text
from secondear.formats.transcripts.recognisers import recognised
from secondear.formats.transcripts.subtitles import is_subtitles, read_subtitles
from secondear.formats.transcripts.transcript import Transcript
from secondear.formats.transcripts.turn_lists import TurnLists
from secondear.formats.vendors.livekit import is_history, read_history
from secondear.records.errors import InputError

SUPPORTED = (
    'transcripts (text such as "Agent: Hello", WebVTT, SRT, a JSON list of turns, a recogniser\'s JSON)'
)
SUBTITLE_SUFFIXES = (".vtt", ".srt")
TEXT_SUFFIXES = (".txt", ".text", ".md", ".log", ".transcript")
# Rows that name their conversation are a sheet of turns, which has its own reader.
_CONVERSATION_IDS = {
    *("conversation_id", "conversation", "call_id", "call", "session_id", "chat_id"),
    *("dialogue_id", "dialog_id", "thread_id", "file"),
}
_RECORDS_TRIED = 5


@dataclass(frozen=True)
class TranscriptReader:
    lists: TurnLists
    encoding: str | None = None

    def is_laid_out(self, file: File) -> bool:
        """Whether the settings describe this file, in which case no other reader gets it."""
        if not self.lists.layout.turns or file.kind != "json":
            return False
        return any(map(self.lists.is_laid_out, _first_records(file)))

    def recognises(self, file: File, is_expected: bool) -> bool:
        """Less evidence is enough for a file that `is_expected` to be a transcript, as by its name."""
        suffix = file.path.suffix.lower()
        if file.kind == "json" or file.uri.lower().endswith((".json.gz", ".jsonl.gz")):
            return self._has_json_turns(file)
        if file.kind != "other" or not (file.named or suffix in (*TEXT_SUFFIXES, *SUBTITLE_SUFFIXES)):
            return False
        opening = opening_text(opening_bytes(file.uri))
        if suffix in SUBTITLE_SUFFIXES or is_subtitles(opening):
            return True
        lines = read_plain_text(opening, self.lists.names).lines
        speakers = Counter(line.speaker for line in lines)
        sides = {self.lists.names.role(name) for name in speakers if name} & {"caller", "agent"}
        is_mostly_turns = 2 * len(lines) >= sum(1 for line in opening.splitlines() if line.strip())
        if is_expected and (sides or any(line.start is not None for line in lines)):
            return True
        if len(sides) == 2:
            return is_mostly_turns or (suffix == ".txt" and len(lines) > 2)
        takes_turns = 2 <= len(speakers) < len(lines)
        return takes_turns and (is_expected or (is_mostly_turns and suffix == ".txt"))

    def read(self, file: File, context: Context) -> Iterator[Read | InputError]:
        """A bad record gives an error, and the rest are still read."""
        context = replace(context, default_id=call_path_of_file(file.path).name or file.path.stem)
        if file.kind == "json" or file.uri.lower().endswith(".gz"):
            yield from self._json_reads(file, context)
            return
        try:
            yield _as_read(self._text(file, context), context)
        except InputError as error:
            yield error

    def _text(self, file: File, context: Context) -> Transcript:
        data = read_bytes(file.uri)
        text = storable(decode_text(data, file.uri, self.encoding)).replace("\r\r\n", "\n")
        if is_subtitles(text):
            return read_subtitles(text, self.lists.names, file.uri)
        return _with_readable_header(read_plain_text(text, self.lists.names), context)

    def _has_json_turns(self, file: File) -> bool:
        records = _first_records(file)
        try:
            if self.lists.are_turns(records):
                return not _is_turn_sheet(records)
            # A log of a protocol's events has turns in only a few of its records.
            with_turns = sum(any(self._transcripts(record, file.uri)) for record in records)
            return 2 * with_turns > sum(not isinstance(record, InputError) for record in records)
        except (InputError, *MALFORMED):
            return True  # so that the error is reported

    def _json_reads(self, file: File, context: Context) -> Iterator[Read | InputError]:
        records: Iterator[tuple[int, str, Any]] = json_records(file.uri)
        opening = list(islice(records, _RECORDS_TRIED))
        records = chain(opening, records)
        first = [record for _, _, record in opening]
        is_bare = False
        with suppress(*MALFORMED):
            is_bare = self.lists.are_turns(first) and not any(map(self.lists.is_laid_out, first))
        if is_bare:
            entries = [record for _, _, record in records]
            error = next((entry for entry in entries if isinstance(entry, InputError)), None)
            records = iter([(1, file.uri, error or entries)])
        for number, place, record in records:
            if isinstance(record, InputError):
                yield record
                continue
            is_alone = is_bare or len(opening) == 1
            name = context.default_id if is_alone else f"{context.default_id}-{number}"
            try:
                yield from self._record_reads(record, replace(context, place=place, default_id=name))
            except InputError as error:
                yield error
            except MALFORMED as error:
                yield malformed(place, "a transcript", error)

    def _record_reads(self, record: Any, context: Context) -> Iterator[Read | InputError]:
        if isinstance(record, list) and is_history({"items": record}):
            yield read_history({"items": record}, context)
            return
        transcripts = list(self._transcripts(record, context.place))
        if not transcripts:
            raise InputError(f"{context.place}: it has no list of turns, each with a speaker and a text")
        for number, transcript in enumerate(transcripts, 1):
            name = context.default_id if len(transcripts) == 1 else f"{context.default_id}-{number}"
            try:
                yield _as_read(transcript, replace(context, default_id=name))
            except InputError as error:
                yield error

    def _transcripts(self, record: Any, place: str) -> Iterator[Transcript]:
        """Yields the record's transcript, or those of the calls that it lists."""
        if isinstance(record, list) and self.lists.are_turns(record):
            yield self.lists.of_entries(record, place)
        # Ratings may quote the rated dialogue, and a recorded request to a model lacks the reply.
        if not isinstance(record, dict) or "annotations" in record or {"url", "request"} <= record.keys():
            return
        lists = [value for value in record.values() if isinstance(value, list) and value]
        if self.lists.is_laid_out(record):
            transcript = self.lists.transcript(record, place)
        elif any(self.lists.are_turns(entries) and _is_turn_sheet(entries) for entries in lists):
            transcript = recognised(record)
        else:
            transcript = recognised(record) or self.lists.transcript(record, place)
        if transcript:
            yield transcript
            return
        for calls in lists:
            if any(self._of_call(call, place) for call in calls[:_RECORDS_TRIED]):
                yield from (self._of_call(call, place) or Transcript(lines=()) for call in calls)

    def _of_call(self, call: Any, place: str) -> Transcript | None:
        return self.lists.transcript(call, place) if isinstance(call, dict) else None


def _first_records(file: File) -> list[Any]:
    return [record for _, _, record in islice(json_records(file.uri), _RECORDS_TRIED)]


def _is_turn_sheet(entries: list[Any]) -> bool:
    rows = [entry for entry in entries[:_RECORDS_TRIED] if isinstance(entry, dict)]
    ids = [str(row["id"]) for row in rows if "id" in row]
    names_its_call = all(_CONVERSATION_IDS.intersection(map(normal_name, row)) for row in rows)
    return names_its_call or len(set(ids)) < len(ids)


def _with_readable_header(transcript: Transcript, context: Context) -> Transcript:
    """A header is free text, so a date that cannot be read costs only itself."""
    details = dict(transcript.details)
    if "date" in details and "time" in details and ":" not in details["date"]:
        details["date"] += f" {details.pop('time')}"
    warnings = list(transcript.warnings)
    for name, value in list(details.items()):
        try:
            read_details({name: value}, context.zone, "The transcript's header", context.date_order)
        except InputError as error:
            warnings.append(f"{str(error).rstrip('.')}. It was left out.")
            del details[name]
    return replace(transcript, details=details, warnings=tuple(warnings))


def _as_read(transcript: Transcript, context: Context) -> Read:
    turns, warnings = transcript.turns(context.roles)
    if not turns:
        raise InputError(f"{context.place}: the transcript has no words; export it again")

    read = context.read(transcript.id, turns, transcript.details, recordings=transcript.recordings)
    return replace(
        read,
        conversation=replace(read.conversation, warnings=warnings),
        is_transcript=True,
        is_named_by_file=transcript.id in (None, ""),
    )
