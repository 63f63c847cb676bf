"""Reads one call's files into a conversation. An `UnreadCall` holds all it needs, so any worker can."""

from dataclasses import dataclass, replace
from datetime import tzinfo

from secondear.audio.identity import hash_of_files, probe
from secondear.formats.call_details import CallDetails
from secondear.formats.call_files import CallFiles
from secondear.formats.sidecar import read_sidecar
from secondear.formats.tables import TableOptions
from secondear.formats.transcripts.roles import RoleNames
from secondear.formats.transcripts.turn_lists import TurnLists
from secondear.records.conversation import AgentSide, Conversation, Failure, Role, Track
from secondear.records.errors import InputError
from secondear.records.settings import Transcripts

_UNEVEN = "The two speakers' files differ much in length; both are taken to start together."


@dataclass(frozen=True, kw_only=True)
class UnreadCall:
    call: CallFiles
    details: CallDetails  # from sheets and logs
    sidecar: str | None
    agent_channel: str | None
    zone: tzinfo
    options: TableOptions
    transcripts: Transcripts
    sheets: tuple[str, ...] = ()  # those with a row for it

    def read_or_fail(self) -> tuple[Conversation | Failure, list[str]]:
        """Also returns the speakers' names that are not known, for the driver's one message."""
        names = RoleNames(self.transcripts.roles)
        try:
            return self.read(names), list(names.unknown)
        except InputError as error:
            source = self.call.first.uri.encode(errors="replace").decode()
            return Failure(source=source, error=str(error)), []

    def read(self, names: RoleNames) -> Conversation:
        call = self.call
        details = self.details
        if call.first.uri.encode(errors="replace").decode() != call.first.uri:
            raise InputError("its name is not valid Unicode; rename it")
        if self.sidecar:
            lists = TurnLists(names, self.transcripts)
            details = read_sidecar(self.sidecar, self.zone, self.options.date_order, lists).over(details)
        probes = []
        for role, file in call.files.items():
            try:
                probes.append(probe(file.uri))
            except InputError as error:
                raise InputError(f"the {role}'s file, {file.uri}: {error}") if role else error from None
        conversation = Conversation(id=call.id, source=call.first.uri, warnings=call.warnings)
        if len(call.files) > 1:
            tracks = tuple(Track(uri=file.uri, role=role) for role, file in call.files.items())
            lengths_s = [probed.stated_s for probed in probes if probed.stated_s]
            warnings = (_UNEVEN,) if len(lengths_s) == 2 and min(lengths_s) < 0.7 * max(lengths_s) else ()
            conversation = replace(conversation, tracks=tracks, channel_map_declared=True, warnings=warnings)
        else:
            conversation = self._with_channels(conversation, probes[0].channels, details)
        conversation = details.applied_to(conversation)
        sheets = () if conversation.origin == "planted" else self.sheets  # a manifest holds only recipes
        return replace(
            conversation,
            audio_hash=hash_of_files(probed.hash for probed in probes),
            side_files=tuple(sorted(filter(None, {self.sidecar, *sheets}))),
        )

    def _with_channels(self, call: Conversation, count: int, details: CallDetails) -> Conversation:
        mixed = replace(call, tracks=(Track(uri=call.source),))
        if count == 1 or details.channels == "mixed":
            return mixed
        if count > 2 and not details.channels:
            warning = f"Its {count} channels were mixed. To measure the speakers apart, give a channel map."
            return replace(mixed, warnings=(*call.warnings, warning))
        agent = 0 if self.agent_channel == "left" else 1
        channels: dict[Role, int] = details.channels or {"caller": 1 - agent, "agent": agent}
        if max(channels.values()) >= count:
            raise InputError(
                f"the channel map names channel {max(channels.values())}; it has 0 to {count - 1}"
            )
        tracks = tuple(
            Track(uri=call.source, channel=channels[role], role=role) for role in ("caller", "agent")
        )
        if details.channels:
            return replace(call, tracks=tracks, channel_map_declared=True)
        if self.agent_channel is None:
            return replace(call, tracks=tracks)
        side = AgentSide(basis="unknown" if self.agent_channel == "auto" else "stated")
        return replace(call, tracks=tracks, agent_side=side)
