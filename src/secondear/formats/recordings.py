"""Reads audio files, with their sidecars and sheets, into conversations."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from secondear.audio.decode import open_audio
from secondear.formats.call_details import CallDetails
from secondear.formats.call_files import CallFiles, group_calls
from secondear.formats.call_sheet import NotACallSheet, read_call_sheet, shared_depth
from secondear.formats.conversations.reading import Read
from secondear.formats.files import File
from secondear.formats.tables import TableOptions
from secondear.formats.transcripts.roles import RoleNames
from secondear.formats.transcripts.transcript import fullness
from secondear.formats.unread_call import UnreadCall
from secondear.records.conversation import Conversation, Failure
from secondear.records.errors import InputError
from secondear.records.settings import Settings
from secondear.records.uri import is_url

_FROM_A_SHEET = ("agent", "started_at", "user", "language", "outcome", "reported_duration_s")

log = logging.getLogger(__name__)


class Recordings:
    """The calls among some files. Sheets are read at once, and each recording when its turn comes."""

    def __init__(self, files: Sequence[File], settings: Settings, options: TableOptions) -> None:
        self._settings = settings
        self.calls = group_calls([file for file in files if file.kind == "audio"], is_mono)
        self._json = {
            str(file.path.with_suffix("")): file.uri for file in files if file.uri.lower().endswith(".json")
        }
        self._sheet_rows: dict[str, list[tuple[File, CallDetails]]] = {}
        self.names = RoleNames(settings.transcripts.roles)
        sidecars = {self._sidecar(call) for call in self.calls}
        self.unused = [file for file in files if file.kind != "audio" and file.uri not in sidecars]
        self._options = options
        self.bad_sheets: list[Failure] = []

    def add_sheet(self, file: File) -> None:
        try:
            details_by_id = read_call_sheet(file, self.calls, self._settings.zone, self._options)
        except InputError as error:
            if file.named:
                raise
            if isinstance(error, NotACallSheet):
                log.warning("Not used as a sheet of calls: %s.", error)
            else:
                self.bad_sheets.append(Failure(source=file.uri, error=str(error)))
            return
        for id, details in details_by_id.items():
            self._sheet_rows.setdefault(id, []).append((file, details))

    def _from_sheets(self, call: CallFiles) -> CallDetails:
        """The sheet nearest to the call wins, then one that the user named, then the last."""

        def rank(row: tuple[File, CallDetails]) -> tuple[int, bool]:
            return shared_depth(row[0].path.parent, call.base.parent), row[0].named

        merged = CallDetails()
        for _, details in sorted(self._sheet_rows.get(call.id, ()), key=rank):
            merged = details.over(merged)
        return merged

    def __len__(self) -> int:
        return len(self.calls) + len(self.bad_sheets)

    def without(self, claimed: Collection[str]) -> Iterator[UnreadCall]:
        """Yields the calls, except those whose files a logged conversation has `claimed`."""
        return (self._unread(call) for call in self.calls if call.first.uri not in claimed)

    def attached(self, read: Read, call: CallFiles) -> Conversation:
        """Joins a logged conversation to its recording, which gives the key unless a platform did."""
        logged = read.conversation
        recorded = self._unread(call, CallDetails(channels=read.channels)).read(self.names)
        if read.is_transcript and fullness(recorded.turns) > fullness(logged.turns):
            warning = f"Its sidecar's turns were used, and not those of {Path(logged.source).name}."
            logged = replace(logged, turns=recorded.turns, warnings=(warning,))
        if read.is_named_by_file:
            logged = replace(logged, id=recorded.id)
        known = {
            name: value
            for name in _FROM_A_SHEET
            if (read.is_transcript or not getattr(logged, name)) and (value := getattr(recorded, name))
        }
        return replace(
            logged,
            **known,
            key=logged.key if logged.grows else "",
            source=logged.source if logged.grows else recorded.source,
            attributes={**recorded.attributes, **logged.attributes},
            keyed_metadata={**recorded.keyed_metadata, **logged.keyed_metadata},
            tracks=recorded.tracks,
            side_files=tuple(sorted({*recorded.side_files, *([] if logged.grows else [logged.source])})),
            channel_map_declared=recorded.channel_map_declared,
            agent_side=recorded.agent_side,
            audio_hash=recorded.audio_hash,
            warnings=logged.warnings + recorded.warnings,
        )

    def _unread(self, call: CallFiles, logged: CallDetails | None = None) -> UnreadCall:
        return UnreadCall(
            call=call,
            details=self._from_sheets(call).over(logged or CallDetails()),
            sidecar=self._sidecar(call, look_around=not logged),
            agent_channel=self._settings.stated_agent_channel,
            zone=self._settings.zone,
            options=self._options,
            transcripts=self._settings.transcripts,
            sheets=tuple(file.uri for file, _ in self._sheet_rows.get(call.id, ())),
        )

    def _sidecar(self, call: CallFiles, look_around: bool = True) -> str | None:
        for path in (call.base, call.first.path):
            if uri := self._json.get(str(path)):
                return uri
            if (
                look_around
                and call.first.named
                and not is_url(call.first.uri)
                and Path(f"{path}.json").is_file()
            ):
                return str(Path(f"{path}.json"))
        return None


def is_mono(file: File) -> bool:
    try:
        with open_audio(file.uri) as stream:
            return stream.channels == 1
    except InputError:
        return True  # it is reported with its partner
