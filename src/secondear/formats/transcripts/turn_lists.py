"""A list of turns in JSON: under any key and with the usual names, or as the settings lay it out."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from secondear.formats.conversations.messages import content_text
from secondear.formats.conversations.reading import at
from secondear.formats.record_times import instant_of, is_within_a_call
from secondear.formats.tables import normal_name
from secondear.formats.transcripts.plain_text import read_plain_text
from secondear.formats.transcripts.roles import RoleNames
from secondear.formats.transcripts.transcript import Line, Transcript, seconds
from secondear.records.errors import InputError
from secondear.records.settings import Transcripts

_SPEAKERS = (
    *("role", "speaker", "speaker_role", "speaker_label", "speaker_name", "speaker_id", "speaker_tag"),
    *("participant_role", "participant"),
)
# These often mean something else, so they mark a turn only where they hold a role's name.
_MAYBE_SPEAKERS = (
    "from",
    "sender",
    "author",
    "who",
    "source",
    "party",
    "actor",
    "side",
    "type",
    "name",
    "channel",
)
_TEXTS = ("text", "content", "message", "utterance", "transcript", "value", "body", "sentence", "parts")
_STARTS = ("start_s", "start", "start_time", "start_seconds", "start_sec", "begin", "seconds_from_start")
_ENDS = ("end_s", "end", "end_time", "end_seconds", "end_sec", "stop")
_STARTS_MS = ("start_ms", "start_time_ms", "begin_offset_millis", "offset_ms")
_ENDS_MS = ("end_ms", "end_time_ms", "end_offset_millis")
_LOGGED_AT = ("time_in_call_secs", "offset", "time", "timestamp")  # into the call, or else of no use
_USUAL_KEYS = ("turns", "transcript", "messages", "utterances", "conversation", "dialogue", "segments")
_IDS = ("id", "call_id", "conversation_id", "session_id")
_RECORDINGS = ("recording", "recording_file", "recording_path", "audio", "audio_file", "audio_path", "file")
_ENTRIES_TRIED = 5
_DEEPEST = 4
_SLOWEST_WORD_S = 30  # times that make words longer than this are milliseconds
_EARLIEST_EPOCH_S = 1e9
_EARLIEST_EPOCH_MS = 1e12


@dataclass(frozen=True)
class TurnLists:
    names: RoleNames
    layout: Transcripts

    def are_turns(self, entries: Any) -> bool:
        return isinstance(entries, list) and any(map(self._is_turn, entries[:_ENTRIES_TRIED]))

    def is_laid_out(self, record: Any) -> bool:
        """Whether the settings describe this record."""
        return bool(self.layout.turns) and isinstance(at(record, self.layout.turns or ""), list)

    def transcript(self, record: Mapping[str, Any], place: str) -> Transcript | None:
        """Returns None unless the record holds turns. Its other values are the details."""
        values = {normal_name(name): value for name, value in record.items()}
        if self.is_laid_out(record):
            transcript = self.of_entries(at(record, self.layout.turns or ""), place)
        elif entries := next(self._lists(values), None):
            transcript = self.of_entries(entries, place)
        elif written := self._written(values.get("transcript")):
            transcript = written
            del values["transcript"]
        else:
            return None
        id = at(record, self.layout.id) if self.layout.id else None
        if id is None:
            id = next((values.pop(name) for name in _IDS if isinstance(values.get(name), str | int)), None)
        recordings = tuple(values[name] for name in _RECORDINGS if isinstance(values.get(name), str))
        return replace(transcript, id=id, details=values, recordings=recordings)

    def of_entries(self, entries: Sequence[Any], place: str) -> Transcript:
        lines = []
        unread = []
        for number, entry in enumerate(entries, 1):
            if not isinstance(entry, dict):
                raise InputError(
                    f"{place}, turn {number}: a turn is an object, such as "
                    '{"role": "agent", "text": "Hello"}'
                )
            line = self._line(entry)
            if line.text or line.message or (line.speaker and line.start is not None):
                lines.append(line)
            else:
                unread.append(number)
        warnings = []
        if unread:
            warnings.append(
                f"The transcript has entries with no text, first at number {unread[0]}. They were left out. "
                'If they do hold words, name their key as "text" under [transcripts] in the settings.'
            )
        return Transcript(lines=_in_seconds(lines, self.layout.time_unit), warnings=tuple(warnings))

    def _lists(self, values: Mapping[str, Any], depth: int = 0) -> Iterator[list[Any]]:
        for name in sorted(values, key=lambda name: name not in _USUAL_KEYS):
            if self.are_turns(values[name]):
                yield values[name]
        for value in values.values():
            if isinstance(value, dict) and depth < _DEEPEST:
                yield from self._lists(value, depth + 1)

    def _written(self, value: Any) -> Transcript | None:
        """Reads a transcript that is one text, or a list of its lines."""
        if isinstance(value, list) and all(isinstance(line, str) for line in value):
            value = "\n".join(value)
        if not isinstance(value, str):
            return None
        transcript = read_plain_text(value, self.names)
        return transcript if transcript.lines else None

    def _is_turn(self, entry: Any) -> bool:
        if not isinstance(entry, dict):
            return False
        line = self._line(entry)
        return bool(line.text and (line.speaker or ("text" in entry and None not in (line.start, line.end))))

    def _line(self, entry: Mapping[str, Any]) -> Line:
        values = {normal_name(name): value for name, value in entry.items() if value not in (None, "")}

        def first(stated: str | None, names: Sequence[str]) -> Any:
            if stated and (value := at(entry, stated)) is not None:
                return value
            return next((values[name] for name in names if name in values), None)

        speaker = first(self.layout.speaker, _SPEAKERS)
        if isinstance(speaker, dict):
            speaker = speaker.get("role") or speaker.get("name")
        if speaker is None:
            others = (values.get(name) for name in _MAYBE_SPEAKERS)
            speaker = next((v for v in others if isinstance(v, str | int) and self.names.role(str(v))), None)
        start = seconds(first(self.layout.start, _STARTS))
        end = seconds(first(self.layout.end, _ENDS))
        if start is None:
            start, end = _other_times(values)
        elif "seconds_from_start" in values:
            end = None  # Vapi's end is a time of day
        elif end is None and _is_number(start) and _is_number(values.get("duration")):
            end = start + values["duration"]
        text = first(self.layout.text, _TEXTS)
        is_message = "tool_calls" in values or "tool_call_id" in values or isinstance(text, list)
        return Line(
            speaker=None if speaker is None else str(speaker).strip(),
            text=content_text(text).strip(),
            start=start,
            end=end,
            message={**entry, "content": text} if is_message else None,
        )


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e18


def _other_times(values: Mapping[str, Any]) -> tuple[Any, Any]:
    # whisper.cpp gives "offsets", and Hugging Face's pipeline a pair.
    start_ms = next((values[name] for name in _STARTS_MS if name in values), at(values, "offsets.from"))
    end_ms = next((values[name] for name in _ENDS_MS if name in values), at(values, "offsets.to"))
    if _is_number(start_ms):
        return start_ms / 1000, end_ms / 1000 if _is_number(end_ms) else None
    if isinstance(pair := values.get("timestamp"), list) and len(pair) == 2:
        return pair[0], pair[1]
    logged = (seconds(values.get(name)) for name in _LOGGED_AT)
    return next((time for time in logged if _is_number(time) and is_within_a_call(time)), None), None


def _in_seconds(lines: list[Line], unit: str | None) -> list[Line]:
    """Turns times of day into seconds after the first, and milliseconds into seconds."""
    clocks = [_clock_s(line.start) for line in lines if line.start is not None]
    if clocks and None not in clocks:
        zero_s = min(filter(None, clocks), default=0.0)

        def converted(time: Any) -> Any:
            return time if (clock_s := _clock_s(time)) is None else round(clock_s - zero_s, 3)

    elif unit == "ms" or (unit is None and _are_milliseconds(lines)):

        def converted(time: Any) -> Any:
            return time / 1000 if _is_number(time) else time

    else:
        return lines
    return [replace(line, start=converted(line.start), end=converted(line.end)) for line in lines]


def _are_milliseconds(lines: Sequence[Line]) -> bool:
    timed = [line for line in lines if line.text and _is_number(line.start) and _is_number(line.end)]
    return bool(timed) and all(
        line.end - line.start > _SLOWEST_WORD_S * len(line.text.split()) for line in timed
    )


def _clock_s(time: Any) -> float | None:
    if _is_number(time) and time > _EARLIEST_EPOCH_S:
        return float(time / 1000 if time > _EARLIEST_EPOCH_MS else time)
    with suppress(ValueError, OverflowError, InputError):
        if isinstance(time, str) and (instant := instant_of(time)):
            return instant.timestamp()
    return None
