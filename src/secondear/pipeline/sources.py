"""Sorts the sources that a user gives by what they hold, and reads them as pages of conversations."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from secondear.formats.conversations.logs import Log, log_of, read_log, supported
from secondear.formats.conversations.reading import Context, Read
from secondear.formats.files import File, find_files
from secondear.formats.nearby import Nearby
from secondear.formats.recordings import Recordings
from secondear.formats.tables import TableOptions
from secondear.formats.traces.steps import Step, Steps
from secondear.formats.traces.turns import has_words, turns_of, unread_spans, warnings_of
from secondear.formats.transcripts.finding import is_expected, may_be_meant, transcripts_near
from secondear.formats.transcripts.naming import call_path, call_path_of_file
from secondear.formats.transcripts.reader import SUPPORTED, TranscriptReader
from secondear.formats.transcripts.roles import RoleNames
from secondear.formats.transcripts.transcript import fullness
from secondear.formats.transcripts.turn_lists import TurnLists
from secondear.formats.unread_call import UnreadCall
from secondear.formats.vendors.registry import APIS
from secondear.records.conversation import Conversation, Failure, other_side
from secondear.records.errors import InputError
from secondear.records.selection import Selection
from secondear.records.settings import Settings
from secondear.runtime.executor import InOrder, in_threads
from secondear.workspace import Workspace

if TYPE_CHECKING:
    from secondear.formats.tables import Table

_PLATFORMS = tuple(f"{vendor}:" for vendor in APIS)
_PAGE_ROWS = 1000
_LARGEST_PAGE_CHARACTERS = 4 << 20

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Incoming:
    """Conversations in pages, so that small ones can share a transaction."""

    pages: Iterable[Sequence[Conversation | Failure]]
    count: int | None
    has_audio: bool
    from_workspace: bool = False
    readmits: bool = False  # conversations that were forgotten earlier
    # Each JSON file's folder. Platforms export a file for each call, so such a folder is one source.
    folders: Mapping[str, str] = field(default_factory=dict)
    # The rows that reach no page, by reason. It is complete once the pages have been read.
    left_out: Counter[str] = field(default_factory=Counter)


def _with_sides_swapped(read: Read) -> Read:
    turns = tuple(
        replace(turn, role=other_side(turn.role)) if turn.role in ("caller", "agent") else turn
        for turn in read.conversation.turns
    )
    channels = read.channels
    if isinstance(channels, dict):
        channels = {other_side(role): number for role, number in channels.items()}
    return replace(read, conversation=replace(read.conversation, turns=turns), channels=channels)


class Sources:
    def __init__(
        self, sources: Sequence[str], settings: Settings, options: TableOptions, is_confined: bool = False
    ) -> None:
        """With `is_confined`, no file is read but those in `sources`, whatever paths they name."""
        self._is_confined = is_confined
        self._names = sources
        self._settings = settings
        self._options = options
        self._platforms = [source[:-1] for source in sources if source in _PLATFORMS]
        files = find_files([source for source in sources if source not in _PLATFORMS])
        self._roles = RoleNames(settings.transcripts.roles)
        self._reader = TranscriptReader(TurnLists(self._roles, settings.transcripts), options.encoding)
        self._logs = self._logs_among(files)
        self._recordings = Recordings(
            [file for file in files if file.uri not in self._logs], settings, options
        )
        near = [] if is_confined else transcripts_near(self._recordings.calls, {file.uri for file in files})
        self._logs |= self._logs_among(near)
        self._call_names = {call_path(call.base).name.casefold() for call in self._recordings.calls}
        self._transcripts: dict[PurePosixPath, list[File]] = defaultdict(list)  # by the call that they name
        self._turn_sheets: list[Table] = []
        self._left_out: Counter[str] = Counter()
        self.tables: dict[str, Table] = {}  # the tables among `others`, kept so that none is read twice
        self.event_sheets: list[Table] = []
        self.others: list[File] = []  # such as sheets of ratings, or of the calls' attributes
        for file in (*self._recordings.unused, *(file for file in near if file.uri not in self._logs)):
            if self._reader.recognises(file, file.named or is_expected(file, self._call_names)):
                self._transcripts[call_path_of_file(file.path)].append(file)
            elif file.kind == "other" and not file.named:
                self.others.append(file)
            else:
                self._add_sheet(file)

    def _add_sheet(self, file: File) -> None:
        from secondear.pipeline.source_sheets import content_of, sheet_in  # slow to import

        table = sheet_in(file, self._options)
        if not table:
            self.others.append(file)
            return
        match content_of(table, is_beside_recordings=bool(len(self._recordings)) and not file.named):
            case "turns":
                self._turn_sheets.append(table)
            case "events":
                self.event_sheets.append(table)
            case "other":
                self.others.append(file)
                self.tables[file.uri] = table

    def _logs_among(self, files: Sequence[File]) -> dict[str, Log]:
        return {
            file.uri: log_file
            for file in files
            if not self._reader.is_laid_out(file) and (log_file := log_of(file))
        }

    @property
    def _has_written(self) -> bool:
        return bool(self._logs or self._turn_sheets or self._transcripts)

    @property
    def has_conversations(self) -> bool:
        return bool(len(self._recordings) or self._has_written or self._platforms)

    def take_ratings(self) -> list[str]:
        if not self.others:
            return []
        from secondear.formats.ratings import is_ratings_sheet  # slow to import

        sheets = [
            file
            for file in self.others
            if (file.kind in ("table", "json") or file.named) and is_ratings_sheet(file.uri, self._options)
        ]
        self.others = [file for file in self.others if file not in sheets]
        return [file.uri for file in sheets]

    def unrecognised(self, names: Sequence[str] = ()) -> InputError:
        *platforms, last_platform = (f'"{source}"' for source in _PLATFORMS)
        return InputError(
            f"No recordings or conversations in {', '.join(names or self._names)}. These are read: audio "
            "files (WAV, MP3, Opus, M4A, WebM), "
            f"{SUPPORTED}, {supported()}, "
            'a sheet with "conversation", "role" and "text" columns, and a folder or zip of any '
            "of them; "
            f"also {', '.join(platforms)} and {last_platform}. "
            '"import" takes sheets of ratings and of events too.'
        )

    def incoming(
        self, space: Workspace, selection: Selection, in_order: InOrder = in_threads, readmit: bool = False
    ) -> Incoming:
        """`in_order` says where the recordings are opened and hashed."""
        if not self.has_conversations:
            raise self.unrecognised()
        for file in self.others:
            if len(self._recordings) and (file.named or file.kind == "table"):
                self._recordings.add_sheet(file)
            elif file.named:
                raise self.unrecognised([file.uri])
        self._warn_of_unread()
        imports = []
        if self._platforms:
            from secondear.pipeline.platform_import import PlatformImport  # only this needs an HTTP client

            imports = [
                PlatformImport(name, space, selection, self._recordings, readmit) for name in self._platforms
            ]
        is_counted = not (self._has_written or imports)
        return Incoming(
            pages=self._pages(imports, in_order),
            count=len(self._recordings) if is_counted else None,
            has_audio=bool(len(self._recordings) or imports),
            readmits=readmit,
            left_out=self._left_out,
            folders={
                uri: str(each.file.path.parent)
                for uri, each in self._logs.items()
                if not each.file.named and each.file.path.suffix.lower() == ".json"
            },
        )

    def _warn_of_unread(self) -> None:
        unnamed = [file for file in self.others if not file.named]
        if skipped := [file.uri for file in unnamed if file.kind == "json"]:
            log.warning(
                "Left out %s JSON files in no known form, such as %s. If they are transcripts, say where "
                "their turns are under [transcripts] in the settings.",
                f"{len(skipped):,}",
                skipped[0],
            )
        if skipped := [file.uri for file in unnamed if may_be_meant(file, self._call_names)]:
            log.warning(
                "Left out %s of the files, such as %s, because no turns were found in them. A transcript is "
                'plain text with lines such as "Agent: Hello", WebVTT, SRT or JSON.',
                f"{len(skipped):,}",
                skipped[0],
            )
        if count := sum(
            is_expected(file, self._call_names)
            for file in unnamed
            if file.kind != "table" and (file.kind == "json" or may_be_meant(file, self._call_names))
        ):
            self._left_out["a transcript in no known form"] += count

    def _pages(
        self, imports: Sequence[Iterable[list[Conversation | Failure]]], in_order: InOrder
    ) -> Iterator[list[Conversation | Failure]]:
        written = {*self._transcripts, *(call_path_of_file(each.file.path) for each in self._logs.values())}
        nearby = Nearby(self._recordings.calls if self._has_written else [], written, self._is_confined)
        page = []
        size = 0
        total = 0
        for source, read in self._logged():
            item = self._conversation(source, read, nearby)
            page.append(item)
            if isinstance(item, Conversation):
                size += sum(len(turn.text) for turn in item.turns)
            total += 1
            if len(page) >= _PAGE_ROWS or size > _LARGEST_PAGE_CHARACTERS:
                yield page
                page = []
                size = 0
        if not (total or len(self._recordings) or imports):
            raise InputError(
                f"{', '.join(self._names)} holds no conversation: none of its records has a message. A "
                "trace has them only if its instrumentation records content."
            )
        yield page
        yield [*self._recordings.bad_sheets]
        unread = self._recordings.without(nearby.claimed)
        for recording, unknown_names in in_order(UnreadCall.read_or_fail, unread):
            self._roles.note_unknown(unknown_names)
            yield [recording]
        self._roles.note_unknown(self._recordings.names.unknown)
        if message := self._roles.message():
            log.warning("%s", message)
        for platform_import in imports:
            yield from platform_import

    def _logged(self) -> Iterator[tuple[str, Read | InputError]]:
        steps = Steps()
        for uri, log_file in self._logs.items():
            for item in read_log(log_file, self._context(uri), self._settings.versions.field):
                if isinstance(item, Step):
                    steps.add(item)
                else:
                    yield uri, item
        for files in self._transcripts.values():
            yield from self._transcribed(files)
        for table in self._turn_sheets:
            from secondear.formats.conversations.turn_sheet import read_turn_sheet  # slow to import

            for note in table.notes:
                log.warning(note)
            for read in read_turn_sheet(table, self._context(table.source)):
                yield table.source, read
        unread: Counter[str] = Counter()
        for id, trace in steps.grouped():
            turns = turns_of(trace)
            if count := unread_spans(trace):
                unread[id] = count
            if not has_words(turns):
                self._left_out["a trace in no known form" if count else "a trace with no messages"] += 1
                continue
            details = {name: value for step in reversed(trace) for name, value in step.details.items()}
            details.setdefault("started_at", next((step.at for step in trace if step.at), None))
            source = trace[0].source
            try:
                read = self._context(source).read(id, turns, details, "trace")
            except InputError as error:
                yield source, error
                continue
            warnings = read.conversation.warnings + warnings_of(trace)
            yield source, replace(read, conversation=replace(read.conversation, warnings=warnings))
        if unread:
            log.warning(
                "Some content was not understood in %s of the spans, such as in %s, and was left out.",
                f"{unread.total():,}",
                next(iter(unread)),
            )

    def _transcribed(self, files: Sequence[File]) -> Iterator[tuple[str, Read | InputError]]:
        """Reads the files of one name. Of a call's versions, such as x.srt and x.vtt, the fullest is used."""
        reads = (
            (file.uri, read) for file in files for read in self._reader.read(file, self._context(file.uri))
        )
        if len(files) == 1:
            yield from reads
            return
        versions: dict[str, list[tuple[str, Read]]] = defaultdict(list)
        for uri, read in reads:
            if isinstance(read, InputError):
                yield uri, read
            else:
                versions[read.conversation.id].append((uri, read))
        for same_call in versions.values():
            if len(same_call) > 1:
                self._left_out["another transcript of the same call"] += len(same_call) - 1
            yield max(same_call, key=lambda version: fullness(version[1].conversation.turns))

    def _conversation(self, source: str, read: Read | InputError, nearby: Nearby) -> Conversation | Failure:
        if isinstance(read, InputError):
            return Failure(source=source, error=str(read).removeprefix(f"{source}, "))
        if self._roles.stated and self._roles.swaps_platforms and read.is_from_platform:
            read = _with_sides_swapped(read)
        if not (recording := nearby.recording_of(read)):
            return read.conversation
        try:
            return self._recordings.attached(read, recording)
        except InputError as error:
            warning = f"Its recording, {recording.first.uri}, was left out: {error}."
            return replace(read.conversation, warnings=(*read.conversation.warnings, warning))

    def _context(self, uri: str) -> Context:
        return Context(
            source=uri,
            place=uri,
            default_id="",
            zone=self._settings.zone,
            date_order=self._options.date_order,
            roles=self._roles,
        )
