"""Finds the transcripts that lie near some recordings, and the files that were meant as transcripts."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath

from secondear.formats.call_files import CallFiles
from secondear.formats.files import File, find_files
from secondear.formats.transcripts.naming import (
    RECORDING_FOLDERS,
    TRANSCRIPT_FOLDERS,
    call_path,
    call_path_of_file,
    says_transcript,
)
from secondear.records.uri import is_url

_READ_SUFFIXES = (".txt", ".md", ".vtt", ".srt", ".json", ".jsonl")
_WRITTEN_SUFFIXES = (".txt", ".text", ".md", ".doc", ".docx", ".odt", ".rtf", ".pdf", ".html", ".ass", ".sbv")
_NO_TRANSCRIPTS = ("readme", "license", "licence", "requirements", "notice", "changelog")


def transcripts_near(calls: Sequence[CallFiles], given: Collection[str]) -> list[File]:
    """Looks beside a recording that was named alone, and in a sister folder such as `transcripts`."""
    local = [call for call in calls if not is_url(call.first.uri)]
    folders = set()
    for parent, named in {(call.base.parent, call.first.named) for call in local}:
        if named:
            folders |= {parent, *(parent / name for name in TRANSCRIPT_FOLDERS)}
        if parent.name.lower() in RECORDING_FOLDERS:
            folders |= {parent.parent / name for name in TRANSCRIPT_FOLDERS}
    if not folders:
        return []
    wanted = {call_path(call.base) for call in local}
    sidecars = {f"{call.base}.json" for call in local}
    paths = [
        str(path)
        for folder in sorted(folders)
        for path in _files_in(Path(folder))
        if str(path) not in given
        and path.as_posix() not in sidecars
        and call_path_of_file(PurePosixPath(path.as_posix())) in wanted
    ]
    return [File(uri=file.uri, kind=file.kind, named=False) for file in find_files(paths)]


def _files_in(folder: Path) -> Iterator[Path]:
    # Unlike Path.is_file, os.path.isfile never raises.
    paths = sorted(folder.glob("*")) if os.path.isdir(folder) else []  # noqa: PTH112
    return (path for path in paths if path.suffix.lower() in _READ_SUFFIXES and os.path.isfile(path))  # noqa: PTH113


def is_expected(file: File, call_names: Collection[str]) -> bool:
    """Whether a file's name says that it is a transcript, or is that of a recording."""
    return says_transcript(file.path) or call_path_of_file(file.path).name.casefold() in call_names


def may_be_meant(file: File, call_names: Collection[str]) -> bool:
    """Whether a user would be surprised that this file, which no reader took, was left out."""
    suffix = file.path.suffix.lower()
    if file.kind != "other" or file.path.stem.lower() in _NO_TRANSCRIPTS:
        return False
    return (
        suffix == ".txt"
        or says_transcript(file.path)
        or (suffix in _WRITTEN_SUFFIXES and is_expected(file, call_names))
    )
