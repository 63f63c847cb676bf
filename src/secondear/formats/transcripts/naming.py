"""The name that a call's transcript and its recording share."""

import re
from pathlib import PurePosixPath

from secondear.formats.files import is_audio_name

TRANSCRIPT_FOLDERS = ("transcripts", "transcript", "transcriptions", "captions", "subtitles")
RECORDING_FOLDERS = ("recordings", "recording", "audio", "audios", "wav", "wavs", "mp3")
_KINDS = "transcripts?|transcription|captions|subtitles|history|recording|audio"
_KIND = re.compile(rf"^(?:{_KINDS})(?:[-_. ]|$)|[-_. ](?:{_KINDS})$", re.IGNORECASE)
_LANGUAGE = re.compile(r"\.[a-z]{2}(?:-[A-Za-z]{2})?$")


def call_path(base: PurePosixPath) -> PurePosixPath:
    """Takes a path with no extension, and drops all that only says which kind of file it is.

    So `a/transcripts/x.transcript`, `a/recordings/x` and `a/x/audio` all give `a/x`.
    """
    kinds = (*TRANSCRIPT_FOLDERS, *RECORDING_FOLDERS)
    folders = [part for part in base.parent.parts if part.lower() not in kinds]
    return PurePosixPath(*folders, _KIND.sub("", base.name))


def call_path_of_file(path: PurePosixPath) -> PurePosixPath:
    """Also drops the endings of `x.wav.json` and `x.en.vtt`."""
    name = path.stem
    if path.suffix.lower() in (".vtt", ".srt"):
        name = _LANGUAGE.sub("", name)
    if "." in name and is_audio_name(name):
        name = name.rpartition(".")[0]
    return call_path(path.parent / name)


def says_transcript(path: PurePosixPath) -> bool:
    return "transcri" in path.name.lower() or path.parent.name.lower() in TRANSCRIPT_FOLDERS
