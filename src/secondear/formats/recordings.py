"""Audio files, their sidecars and sheets, to conversations."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from secondear.audio.decode import open_audio
from secondear.audio.identity import audio_hash
from secondear.formats.call_details import CallDetails
from secondear.formats.call_files import CallFiles, group_calls
from secondear.formats.call_sheet import NotACallSheet, read_call_sheet
from secondear.formats.conversations.reading import Read
from secondear.formats.files import File
from secondear.formats.sidecar import read_sidecar
from secondear.formats.tables import TableOptions
from secondear.records.conversation import Conversation, Failure, Role, Track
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
            file.path.with_suffix(""): file.uri for file in files if file.uri.lower().endswith(".json")
        }
        self._sheet_details: dict[str, CallDetails] = {}
        sidecars = {self._sidecar(call) for call in self.calls}
        self.unused = [file for file in files if file.kind != "audio" and file.uri not in sidecars]
        self._options = options
        self._bad_sheets: list[Failure] = []

    def add_sheet(self, file: File) -> None:
        try:
            found = read_call_sheet(file, self.calls, self._settings.zone, self._options)
        except InputError as error:
            if file.named:
                raise
            if isinstance(error, NotACallSheet):
                log.warning("Not used as a sheet of calls: %s.", error)
            else:
                self._bad_sheets.append(Failure(source=file.uri, error=str(error)))
            return
        for id, details in found.items():
            self._sheet_details[id] = details.over(self._sheet_details.get(id, CallDetails()))

    def __len__(self) -> int:
        return len(self.calls) + len(self._bad_sheets)

    def without(self, claimed: Collection[str]) -> Iterator[Conversation | Failure]:
        """`claimed` are the files that belong to logged conversations."""
        yield from self._bad_sheets
        for call in (call for call in self.calls if call.first.uri not in claimed):
            try:
                yield self._read(call)
            except InputError as error:
                yield Failure(source=call.first.uri.encode(errors="replace").decode(), error=str(error))

    def attached(self, read: Read, call: CallFiles) -> Conversation:
        """A logged conversation with its recording. Unless a platform names it, the recording does."""
        logged, heard = read.conversation, self._read(call, CallDetails(channels=read.channels))
        known = {
            name: value
            for name in _FROM_A_SHEET
            if not getattr(logged, name) and (value := getattr(heard, name))
        }
        return replace(
            logged,
            **known,
            key=logged.key if logged.grows else "",
            source=logged.source if logged.grows else heard.source,
            attributes={**heard.attributes, **logged.attributes},
            tracks=heard.tracks,
            channel_map_declared=heard.channel_map_declared,
            audio_hash=heard.audio_hash,
            warnings=logged.warnings + heard.warnings,
        )

    def _read(self, call: CallFiles, logged: CallDetails | None = None) -> Conversation:
        if call.first.uri.encode(errors="replace").decode() != call.first.uri:
            raise InputError("its name is not valid Unicode; rename it")
        details = self._sheet_details.get(call.id, CallDetails()).over(logged or CallDetails())
        if sidecar := self._sidecar(call, look_around=not logged):
            details = read_sidecar(sidecar, self._settings.zone, self._options.date_order).over(details)
        channels, lengths_s = [], []
        for role, file in call.files.items():
            try:
                with open_audio(file.uri) as stream:
                    channels.append(stream.channels)
                    lengths_s += [stream.stated_s] if stream.stated_s else []
            except InputError as error:
                raise InputError(f"the {role}'s file, {file.uri}: {error}") if role else error from None
        conversation = Conversation(id=call.id, source=call.first.uri, warnings=call.warnings)
        if len(call.files) > 1:
            tracks = tuple(Track(uri=file.uri, role=role) for role, file in call.files.items())
            uneven = len(lengths_s) == 2 and min(lengths_s) < 0.7 * max(lengths_s)
            warnings = (
                "The two speakers' files differ much in length; both are taken to start together.",
            ) * uneven
            conversation = replace(conversation, tracks=tracks, channel_map_declared=True, warnings=warnings)
        else:
            conversation = self._with_channels(conversation, channels[0], details)
        return replace(details.applied_to(conversation), audio_hash=audio_hash(conversation.tracks))

    def _with_channels(self, call: Conversation, count: int, details: CallDetails) -> Conversation:
        mixed = replace(call, tracks=(Track(uri=call.source),))
        if count == 1 or details.channels == "mixed":
            return mixed
        if count > 2 and not details.channels:
            warning = f"Its {count} channels were mixed. To measure the speakers apart, give a channel map."
            return replace(mixed, warnings=(*call.warnings, warning))
        agent = int(self._settings.agent_channel == "right")
        channels: dict[Role, int] = details.channels or {"caller": 1 - agent, "agent": agent}
        if max(channels.values()) >= count:
            raise InputError(
                f"the channel map names channel {max(channels.values())}; it has 0 to {count - 1}"
            )
        tracks = tuple(
            Track(uri=call.source, channel=channels[role], role=role) for role in ("caller", "agent")
        )
        return replace(call, tracks=tracks, channel_map_declared=bool(details.channels))

    def _sidecar(self, call: CallFiles, look_around: bool = True) -> str | None:
        for path in (call.base, call.first.path):
            if uri := self._json.get(path):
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
