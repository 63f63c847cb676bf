"""Finding the recording that belongs to a logged conversation."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from secondear.formats.call_files import CallFiles, group_calls
from secondear.formats.conversations.reading import Read
from secondear.formats.files import find_files, is_audio_name
from secondear.formats.recordings import is_mono
from secondear.formats.transcripts.naming import (
    RECORDING_FOLDERS,
    TRANSCRIPT_FOLDERS,
    call_path,
    call_path_of_file,
)
from secondear.records.uri import is_url

_SHORTEST_PREFIX = 8
_FOLDERS = ("", "recordings", "audio")


@dataclass
class Nearby:
    """Looks for recordings among the sources, and for an export or a transcript also nearby."""

    given: Sequence[CallFiles]
    written: Collection[PurePosixPath] = ()  # the `call_path` of every log and transcript
    is_confined: bool = False  # to the given files, whatever paths a log names
    claimed: set[str] = field(default_factory=set)  # files that belong to a logged conversation
    _by_name: dict[str, list[CallFiles]] = field(default_factory=lambda: defaultdict(list))
    _by_call_path: dict[str, list[CallFiles]] = field(default_factory=lambda: defaultdict(list))
    _by_call_name: dict[str, list[CallFiles]] = field(default_factory=lambda: defaultdict(list))
    _searched: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._index(self.given)

    def recording_of(self, read: Read) -> CallFiles | None:
        conversation = read.conversation
        looks_around = conversation.grows or read.recording_names or read.is_transcript
        if looks_around and not self.is_confined and not is_url(conversation.source):
            self._search(Path(conversation.source).parent, read.recording_names)
        if not self._by_name:
            return None
        if read.is_transcript and (call := self._named_alike(read, anywhere=False)):
            return call
        for name in self._names(read):
            calls = [
                call
                for call in self._by_name.get(name, ())
                if call.first.uri not in self.claimed or conversation.grows
            ]
            # A name that several calls' files have, such as audio.ogg, tells nothing.
            if calls and (len(calls) == 1 or name.startswith(conversation.id)):
                return self._claim(calls)
        return self._named_alike(read, anywhere=True)

    def _claim(self, calls: Sequence[CallFiles]) -> CallFiles:
        self.claimed.update(file.uri for call in calls for file in call.files.values())
        if len(calls) == 1:
            return calls[0]
        return max(calls, key=lambda call: len(call.files) > 1 or not is_mono(call.first))

    def _named_alike(self, read: Read, anywhere: bool) -> CallFiles | None:
        """Finds the recording that is named like the log's file, beside it or in a sister folder.

        `anywhere` also takes the only recording of that name, unless it has a transcript of its own.
        """
        log_path = _call_path_of_log(read.conversation.source)
        if calls := self._unclaimed(self._by_call_path.get(str(log_path).casefold(), ())):
            return self._claim(calls)
        if not anywhere:
            return None
        stated = (call_path_of_file(_path(name)).name for name in read.recording_names)
        for name in (log_path.name, read.conversation.attributes.get("room"), *stated):
            calls = self._unclaimed(self._by_call_name.get(str(name or "").casefold(), ()))
            if len(calls) == 1 and call_path(calls[0].base) not in self.written:
                return self._claim(calls)
        return None

    def _unclaimed(self, calls: Sequence[CallFiles]) -> list[CallFiles]:
        return [call for call in calls if call.first.uri not in self.claimed]

    def _names(self, read: Read) -> Iterator[str]:
        conversation = read.conversation
        source = PurePosixPath(conversation.source.replace("\\", "/"))
        folder = source.parent
        stated = [_path(name).with_suffix("") for name in read.recording_names if _path(name).name]
        yield from (str(folder / path) for path in stated)
        if read.is_named_by_file:
            return
        yield conversation.id
        if read.is_transcript:
            yield f"{conversation.id}*"
        if conversation.grows:
            yield from (str(folder / path.name) for path in stated)
            yield from (path.name for path in stated if len(path.name) > 2 * _SHORTEST_PREFIX)
            yield f"{conversation.id}*"
        yield str(source.with_suffix(""))  # the log may be named like the recording's sidecar

    def _search(self, folder: Path, stated: Sequence[str]) -> None:
        paths = [Path(folder, name) for name in stated if not is_url(name)]
        if str(folder) not in self._searched:
            self._searched.add(str(folder))
            folders = [folder / name for name in _FOLDERS]
            if folder.name.lower() in TRANSCRIPT_FOLDERS:
                folders += [folder.parent / name for name in ("", *RECORDING_FOLDERS)]
            paths += [path for place in folders for path in place.glob("*")]
        # Unlike Path.is_file, os.path.isfile never raises, however odd the name.
        new = [str(path) for path in paths if is_audio_name(path.name) and os.path.isfile(path)]  # noqa: PTH113
        files = [file for file in find_files(new) if file.uri not in self._searched]
        self._index(group_calls(files, is_mono))

    def _index(self, calls: Sequence[CallFiles]) -> None:
        for call in calls:
            self._searched.update(file.uri for file in call.files.values())
            shared = call_path(call.base)
            self._by_call_path[str(shared).casefold()].append(call)
            self._by_call_name[shared.name.casefold()].append(call)
            name = call.base.name
            # A file may be named by the call's id, with more before or after it.
            cuts = [match.start() for match in re.finditer(r"[-_. ]", name)]
            starts = (0, *(cut + 1 for cut in cuts[:2]))
            ends = (*cuts, len(name))
            parts = {name[start:end] for start in starts for end in ends}
            patterns = {f"{part}*" for part in parts if len(part) >= _SHORTEST_PREFIX}
            for key in {str(call.base), name, *patterns}:
                self._by_name[key].append(call)


@lru_cache(maxsize=1)  # a log's records come one after another
def _call_path_of_log(source: str) -> PurePosixPath:
    return call_path_of_file(PurePosixPath(source.replace("\\", "/")))


def _path(name: str) -> PurePosixPath:
    try:
        return PurePosixPath(unquote(urlsplit(name).path) if is_url(name) else name.replace("\\", "/"))
    except ValueError:  # no valid address, so it names no file
        return PurePosixPath()
