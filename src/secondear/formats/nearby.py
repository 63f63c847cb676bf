"""Finding the recording that belongs to a logged conversation."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from secondear.formats.call_files import CallFiles, group_calls
from secondear.formats.conversations.reading import Read
from secondear.formats.files import find_files, is_audio_name
from secondear.formats.recordings import is_mono
from secondear.records.uri import is_url

_SHORTEST_PREFIX = 8
_FOLDERS = ("", "recordings", "audio")


@dataclass
class Nearby:
    """Looks for recordings among the sources, and for a platform's export also in the folders beside it."""

    given: Sequence[CallFiles]
    claimed: set[str] = field(default_factory=set)  # files that belong to a logged conversation
    _by_name: dict[str, list[CallFiles]] = field(default_factory=lambda: defaultdict(list))
    _searched: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._index(self.given)

    def recording_of(self, read: Read) -> CallFiles | None:
        conversation = read.conversation
        if not is_url(conversation.source) and (conversation.grows or read.recording_names):
            self._search(Path(conversation.source).parent, read.recording_names)
        if not self._by_name:
            return None
        for name in self._names(read):
            calls = [
                call
                for call in self._by_name.get(name, ())
                if call.first.uri not in self.claimed or conversation.grows
            ]
            # A name that several calls' files have, such as audio.ogg, tells nothing.
            if calls and (len(calls) == 1 or name.startswith(conversation.id)):
                self.claimed.update(file.uri for call in calls for file in call.files.values())
                return max(calls, key=lambda call: len(call.files) > 1 or not is_mono(call.first))
        return None

    def _names(self, read: Read) -> Iterator[str]:
        conversation = read.conversation
        source = PurePosixPath(conversation.source.replace("\\", "/"))
        folder = source.parent
        stated = [_path(name).with_suffix("") for name in read.recording_names if _path(name).name]
        yield from (str(folder / path) for path in stated)
        yield conversation.id
        if conversation.grows:
            yield from (str(folder / path.name) for path in stated)
            yield from (path.name for path in stated if len(path.name) > 2 * _SHORTEST_PREFIX)
            yield f"{conversation.id}*"
        yield str(source.with_suffix(""))  # the log may be named like the recording's sidecar

    def _search(self, folder: Path, stated: Sequence[str]) -> None:
        paths = [Path(folder, name) for name in stated if not is_url(name)]
        if str(folder) not in self._searched:
            self._searched.add(str(folder))
            paths += [path for name in _FOLDERS for path in (folder / name).glob("*")]
        # Unlike Path.is_file, os.path.isfile never raises, however odd the name.
        new = [str(path) for path in paths if is_audio_name(path.name) and os.path.isfile(path)]  # noqa: PTH113
        files = [file for file in find_files(new) if file.uri not in self._searched]
        self._index(group_calls(files, is_mono))

    def _index(self, calls: Sequence[CallFiles]) -> None:
        for call in calls:
            self._searched.update(file.uri for file in call.files.values())
            name = call.base.name
            # A file may be named by the call's id, with more before or after it.
            cuts = [match.start() for match in re.finditer(r"[-_. ]", name)]
            starts = (0, *(cut + 1 for cut in cuts[:2]))
            ends = (*cuts, len(name))
            parts = {name[start:end] for start in starts for end in ends}
            patterns = {f"{part}*" for part in parts if len(part) >= _SHORTEST_PREFIX}
            for key in {str(call.base), name, *patterns}:
                self._by_name[key].append(call)


def _path(name: str) -> PurePosixPath:
    try:
        return PurePosixPath(unquote(urlsplit(name).path) if is_url(name) else name.replace("\\", "/"))
    except ValueError:  # no valid address, so it names no file
        return PurePosixPath()
