"""Imports calls and their recordings from a platform's API."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from secondear.formats.call_files import CallFiles
from secondear.formats.conversations.logs import with_version
from secondear.formats.conversations.reading import Context, Read
from secondear.formats.files import File
from secondear.formats.malformed import MALFORMED
from secondear.formats.recordings import Recordings
from secondear.formats.vendors.downloads import Platform, Refused, connect
from secondear.formats.vendors.registry import APIS
from secondear.records.conversation import Conversation, Failure
from secondear.records.errors import InputError
from secondear.records.selection import Selection
from secondear.records.settings import Settings
from secondear.workspace import Workspace
from secondear.workspace.forgotten import forgotten_among

_AT_ONCE = 4

log = logging.getLogger(__name__)


class PlatformImport:
    """Yields pages of calls. Recordings that the workspace has are skipped, so a second try resumes."""

    def __init__(
        self, name: str, space: Workspace, selection: Selection, recordings: Recordings, readmit: bool = False
    ) -> None:
        self._readmit = readmit
        self._name = name
        self._api = APIS[name]
        self._space = space
        self._selection = selection
        self._recordings = recordings
        self._platform = connect(name, space.settings.downloads)

    def __iter__(self) -> Iterator[list[Conversation | Failure]]:
        log.warning("Fetching calls from %s.", self._platform.base_url)
        calls = self._api.calls(self._platform, self._selection)
        any_read = False
        with closing(self._platform), ThreadPoolExecutor(_AT_ONCE) as threads:
            try:
                while True:
                    page: list[Mapping[str, Any]] = []
                    try:
                        page.extend(islice(calls, _AT_ONCE))
                    finally:  # the calls listed before a request failed are kept
                        yield [item for items in threads.map(self._fetched, page) for item in items]
                    if not page:
                        return
                    any_read = True
            except Refused as error:
                raise InputError(f"{error}; check {' and '.join(self._api.keys)}") from None
            except (InputError, *MALFORMED) as error:
                if isinstance(error, InputError):
                    reason = str(error)
                else:
                    reason = f"its list of calls is not as expected ({error!r})"
                if not any_read:
                    raise InputError(f"{self._name}: {reason}") from None
                yield [Failure(source=f"{self._name}:", error=f"{reason}. The calls so far are kept.")]

    def _fetched(self, record: Mapping[str, Any]) -> list[Conversation | Failure]:
        settings = self._space.settings
        source = f"{self._name}:"
        context = Context(source=source, place="A call", default_id="", zone=settings.zone)
        try:
            [read] = self._api.read(record, context)
        except (InputError, *MALFORMED) as error:
            return [Failure(source=source, error=f"a call could not be read: {error}")]
        read = with_version(read, record, settings.versions.field)
        conversation = read.conversation
        if not replace(self._selection, conditions=(), problems=()).matches({}, conversation.started_at):
            return []
        with self._space.database.reading() as db:
            if not self._readmit and forgotten_among(db, [conversation]):
                return [conversation]  # to be counted and left out, so its recording is not fetched
        try:
            return [self._with_recording(read, self._api.links(record))]
        except Refused:
            raise
        except InputError as error:
            failure = Failure(
                source=f"{source}{conversation.id}", error=f"its recording was not fetched: {error}"
            )
            return [failure, conversation] if conversation.turns else [failure]

    def _with_recording(self, read: Read, links: list[str]) -> Conversation:
        if not links:
            return read.conversation
        read = with_channels(read, self._name, self._platform, self._space.settings)
        path = recording_path(self._space, self._name, read.conversation.key)
        return with_recording(read, path, links, self._platform, self._recordings)


def recording_path(space: Workspace, platform: str, key: str) -> Path:
    return space.folder / "recordings" / platform / f"{key}.audio"


def with_channels(
    read: Read, vendor: str, platform: Platform, settings: Settings, account: str | None = None
) -> Read:
    """Asks the platform who is on which channel, if it can tell and the user has not said."""
    api = APIS.get(vendor)
    is_stated = settings.stated_agent_channel in ("left", "right")
    if is_stated or not (api and api.with_channels and platform.authorization):
        return read
    return api.with_channels(platform, read, account)


def with_recording(
    read: Read, path: Path, links: Sequence[str], platform: Platform, recordings: Recordings
) -> Conversation:
    """Attaches the recording at `path`. If it is not there, the first link that gives audio is saved."""
    errors = []
    for link in links:
        try:
            if not path.exists():
                platform.download(link, path)
            return with_own_file(read, path, recordings)
        except InputError as error:
            path.unlink(missing_ok=True)
            errors.append(error)
    raise errors[0]


def with_own_file(read: Read, path: Path, recordings: Recordings) -> Conversation:
    """Attaches a recording that belongs to the workspace."""
    file = File(uri=str(path), kind="audio", named=False)
    call = recordings.attached(read, CallFiles(id=read.conversation.id, base=file.path, files={None: file}))
    return replace(call, tracks=tuple(replace(track, owned=True) for track in call.tracks))
