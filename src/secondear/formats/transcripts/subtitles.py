"""WebVTT and SRT. A speaker is a voice tag, or a name before a cue's text."""

import html
import re
from collections import Counter
from collections.abc import Iterator

import webvtt
from webvtt.errors import MalformedCaptionError, MalformedFileError

from secondear.formats.transcripts.plain_text import split_row
from secondear.formats.transcripts.roles import RoleNames, is_numbered
from secondear.formats.transcripts.transcript import Line, Transcript, joined_into_turns, seconds
from secondear.records.errors import InputError

_TIMING = re.compile(r"^ *[\d:]{3,12}[.,]\d{1,3} *--> *\d", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[^ >]{1,40})? ([^<>]{1,80})>")
_TAG = re.compile(r"<[^<>]{0,100}>|\{\\[^{}]{0,40}\}")


def is_subtitles(text: str) -> bool:
    opening = text.lstrip()
    return opening.startswith("WEBVTT") or bool(
        opening[:1].isdigit() and _TIMING.search(_second_line(opening))
    )


def read_subtitles(text: str, names: RoleNames, uri: str) -> Transcript:
    lines = text.strip().splitlines()
    try:
        if text.lstrip().startswith("WEBVTT"):
            cues = webvtt.vtt.parse(lines).captions
        else:
            cues = webvtt.srt.parse([line.strip() for line in lines])
    except (MalformedFileError, MalformedCaptionError, ValueError) as error:
        raise InputError(f"{uri}: it is not valid WebVTT or SRT ({error}); export it again") from None
    warnings = []
    if (lost := text.count("-->") - len(cues)) > 0:
        warnings.append(
            f"The times of {lost:,} of the transcript's cues cannot be read, so they were left out."
        )
    return Transcript(lines=joined_into_turns(_pieces(cues, names)), warnings=tuple(warnings))


def _second_line(text: str) -> str:
    return "".join(text[:200].splitlines()[1:2])


def _pieces(cues: list[webvtt.Caption], names: RoleNames) -> Iterator[Line]:
    """A cue that names no speaker goes on with the last one."""
    rows = [
        (cue, _VOICE.search(line), split_row(html.unescape(_TAG.sub("", line)).removeprefix(">>"), names))
        for cue in cues
        for line in cue.lines
    ]
    counts = Counter(row.name for _, _, row in rows)
    has_voices = any(voice for _, voice, _ in rows)
    speaker = None
    for cue, voice, row in rows:
        text = row.whole
        if voice:
            speaker = html.unescape(voice[1]).strip()
        elif row.name and not has_voices:
            is_full_name = row.name.istitle() and " " in row.name
            if names.role(row.name) or is_numbered(row.name) or counts[row.name] > 1 or is_full_name:
                speaker = row.name
                text = row.text
        start_s, end_s = seconds(cue.start), seconds(cue.end)
        if text and isinstance(start_s, float) and isinstance(end_s, float):
            yield Line(speaker=speaker, text=text, start=start_s, end=end_s)
