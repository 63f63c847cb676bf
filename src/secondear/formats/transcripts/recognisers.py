"""The JSON of speech recognisers: Deepgram, AssemblyAI, Whisper and Amazon's."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from secondear.formats.conversations.reading import at
from secondear.formats.transcripts.transcript import Line, Transcript, joined_into_turns
from secondear.records.conversation import Word

Record = Mapping[str, Any]


def recognised(record: Record) -> Transcript | None:
    """Returns None unless a recogniser wrote the record."""
    if isinstance(at(record, "results.channels"), list):
        return _deepgram(record)
    if isinstance(at(record, "results.transcripts"), list):
        return _amazon_transcribe(record)
    if "Participants" in record and isinstance(record.get("Transcript"), list):
        return _amazon_analytics(record, record["Transcript"])
    if isinstance(record.get("Segments"), list) and any(
        at(s, "Transcript.Content") for s in record["Segments"]
    ):
        return _amazon_analytics(record, [s["Transcript"] for s in record["Segments"] if "Transcript" in s])
    if {"status", "text"} <= record.keys() and not record.keys().isdisjoint(("audio_url", "audio_duration")):
        return _assemblyai(record)
    if isinstance(record.get("text"), str) and (
        _has(record, "segments", "start") or _has(record, "words", "word")
    ):
        return _whisper(record)
    return None


def _has(record: Record, key: str, field: str) -> bool:
    entries = record.get(key)
    return isinstance(entries, list) and bool(entries) and at(entries[0], field) is not None


def _piece(speaker: object, text: str, start: Any, end: Any, per_second: int = 1) -> Line:
    return Line(
        speaker=None if speaker is None else str(speaker),
        text=text.strip(),
        start=round(float(start) / per_second, 3),
        end=round(float(end) / per_second, 3),
    )


def _with_words(line: Line, words: Iterable[Line]) -> Line:
    return replace(line, words=tuple(Word(text=w.text, start_s=w.start, end_s=w.end) for w in words))


def _in_order(channels: Iterable[Iterable[Line]]) -> list[Line]:
    """Joins each channel's words apart, so that a "yes" from one side does not cut the other's turn."""
    lines = (line for words in channels for line in joined_into_turns(words, are_words=True))
    return sorted(lines, key=lambda line: line.start)


def _deepgram(record: Record) -> Transcript:
    channels = record["results"]["channels"]
    words = [
        [
            _piece(
                number if len(channels) > 1 else word.get("speaker"),
                word.get("punctuated_word") or word["word"],
                word["start"],
                word["end"],
            )
            for word in channel["alternatives"][0]["words"]
        ]
        for number, channel in enumerate(channels)
    ]
    return Transcript(lines=_in_order(words), details={"language": channels[0].get("detected_language")})


def _assemblyai(record: Record) -> Transcript:
    def piece(entry: Record) -> Line:
        return _piece(entry.get("speaker"), entry["text"], entry["start"], entry["end"], per_second=1000)

    lines = [
        _with_words(piece(utterance), map(piece, utterance.get("words") or ()))
        for utterance in record.get("utterances") or ()
    ]
    return Transcript(
        lines=lines or _in_order([map(piece, record.get("words") or ())]),
        details={"language": str(record.get("language_code") or "").replace("_", "-")},
        recordings=(record.get("audio_url"),),
    )


def _whisper(record: Record) -> Transcript:
    def words(entries: Iterable[Record] | None) -> list[Line]:
        return [_piece(w.get("speaker"), w["word"], w["start"], w["end"]) for w in entries or ()]

    lines = []
    for segment in record.get("segments") or ():
        line = _piece(
            segment.get("speaker") or segment.get("role"), segment["text"], segment["start"], segment["end"]
        )
        # WhisperX leaves numbers untimed, and words with holes would hide part of the text.
        is_timed = all("start" in word and "word" in word for word in segment.get("words") or ())
        lines.append(_with_words(line, words(segment.get("words"))) if is_timed else line)
    # OpenAI's API names the language in full, as "english", which is no language code.
    language = record.get("language")
    return Transcript(
        lines=lines or _in_order([words(record.get("words"))]),
        details={"language": language if len(str(language)) <= 3 else None},
    )


def _amazon_transcribe(record: Record) -> Transcript:
    results = record["results"]
    # Older jobs name the speakers only in a list apart.
    speakers = {
        item["start_time"]: item["speaker_label"]
        for segment in at(results, "speaker_labels.segments") or ()
        for item in segment["items"]
    }
    channels = []
    for channel in at(results, "channel_labels.channels") or [results]:
        words: list[Line] = []
        for item in channel["items"]:
            text = item["alternatives"][0]["content"]
            if "start_time" in item:
                speaker = item.get("speaker_label") or speakers.get(item["start_time"])
                words.append(
                    _piece(
                        channel.get("channel_label") or speaker, text, item["start_time"], item["end_time"]
                    )
                )
            elif words:  # punctuation
                words[-1] = replace(words[-1], text=words[-1].text + text)
        channels.append(words)
    return Transcript(
        lines=_in_order(channels),
        details={"language": results.get("language_code")},
        recordings=(record.get("jobName"),),
    )


def _amazon_analytics(record: Record, entries: Iterable[Record]) -> Transcript:
    """Reads Call Analytics, whose turns name a role, and Contact Lens, whose turns name a participant."""
    roles = {who.get("ParticipantId"): who.get("ParticipantRole") for who in record.get("Participants") or ()}
    lines = []
    for entry in entries:
        if entry.get("Content") is None:  # an event in a chat, such as joining
            continue
        participant = entry.get("ParticipantId")
        speaker = entry.get("ParticipantRole") or roles.get(participant) or participant
        if "BeginOffsetMillis" in entry:
            times = (entry["BeginOffsetMillis"], entry["EndOffsetMillis"])
            lines.append(_piece(speaker, entry["Content"], *times, per_second=1000))
        else:
            lines.append(Line(speaker=str(speaker) if speaker else None, text=entry["Content"].strip()))
    return Transcript(
        lines=lines,
        id=at(record, "CustomerMetadata.ContactId"),
        details={"language": record.get("LanguageCode")},
        recordings=(at(record, "CustomerMetadata.InputS3Uri"), record.get("JobName")),
    )
