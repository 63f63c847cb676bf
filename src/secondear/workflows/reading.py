"""SOURCEs to conversations, each matched with what the workspace already knows of it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice
from pathlib import Path

from secondear.formats.chat_log import is_chat_log, read_chat_log
from secondear.formats.files import find_files
from secondear.formats.recordings import Recordings
from secondear.formats.tables import TableOptions
from secondear.records.conversation import Conversation, Failure
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.settings import Settings
from secondear.records.uri import is_url
from secondear.store import conversations
from secondear.store.database import PAGE_ROWS, Database


@dataclass(frozen=True, kw_only=True)
class Incoming:
    """Conversations in pages, so that small ones can share a transaction."""

    pages: Iterable[Sequence[Conversation | Failure]]
    count: int | None
    has_audio: bool
    from_workspace: bool = False


def read_sources(
    sources: Sequence[str], settings: Settings, options: TableOptions, without: Collection[str] = ()
) -> Incoming:
    recordings = Recordings(
        [file for file in find_files(sources) if file.uri not in without], settings, options
    )
    logs = [file for file in recordings.unused if is_chat_log(file)]
    if not len(recordings) and not logs:
        raise InputError(
            f"No recordings or chat logs in {', '.join(sources)}. Give audio files (WAV, MP3, Opus, M4A, "
            'WebM), JSON Lines with "messages" in OpenAI\'s form, or a folder that holds them.'
        )
    for file in recordings.unused:
        if file not in logs and (file.named or (file.kind == "table" and len(recordings))):
            recordings.add_sheet(file)

    def pages() -> Iterator[list[Conversation | Failure]]:
        yield from ([item] for item in recordings)
        for file in logs:
            items = read_chat_log(file, settings.zone, options.date_order)
            while page := list(islice(items, PAGE_ROWS)):
                yield page

    return Incoming(pages=pages(), count=None if logs else len(recordings), has_audio=bool(len(recordings)))


class Identities:
    """Gives each conversation its key, and keeps what the workspace learned about it from elsewhere."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._taken: set[str] = set()

    def resolve(self, page: Sequence[Conversation]) -> list[Conversation]:
        keyed = list(filter(None, (self._once(c) if c.key else self._keyed(c) for c in page)))
        with self._database.reading() as db:
            places = [(new.key, Conversation.awaited(new.id).key) for new in keyed]
            stored = conversations.with_keys(db, [key for pair in places for key in pair])
        return [
            reduce(_merged, (stored[key] for key in pair if key in stored), new)
            for new, pair in zip(keyed, places, strict=True)
        ]

    def _once(self, conversation: Conversation) -> Conversation | None:
        """A record that stands twice counts once, unless its details differ, as another trial's would."""
        details = fingerprint(conversation.key, conversation.fields(), str(conversation.started_at))
        if details in self._taken:
            return None
        key = details if conversation.key in self._taken else conversation.key
        self._taken |= {key, details}
        return replace(conversation, key=key)

    def _keyed(self, call: Conversation) -> Conversation:
        """The same sound is the same call if it lies where it did, has the same name, or was moved."""
        with self._database.reading() as db:
            known = conversations.with_audio(db, call.audio_hash or "")
        free = [(key, id, source) for key, id, source in known if key not in self._taken]
        same = (
            [key for key, _, source in free if source == call.source]
            or [key for key, id, _ in free if id == call.id]
            or [key for key, _, source in free if not is_url(source) and not Path(source).exists()]
        )
        key = same[0] if same else fingerprint(call.audio_hash, call.source)
        while not same and (key in self._taken or any(key == other for other, _, _ in known)):
            key = fingerprint(key)  # its first owner has since moved
        self._taken.add(key)
        return replace(call, key=key)


def _merged(new: Conversation, stored: Conversation) -> Conversation:
    """A sidecar or sheet replaces what an earlier one said. Read without any, a call keeps that."""
    names = (
        "agent",
        "started_at",
        "user",
        "language",
        "outcome",
        "turns",
        "attributes",
        "reported_duration_s",
    )
    new = replace(new, tags={**stored.tags, **new.tags}, parent=new.parent or stored.parent)
    if stored.origin == "planted":  # whatever it is read with, it never becomes a real call
        new = replace(
            new,
            origin="planted",
            attributes={**stored.attributes, **new.attributes},
            language=new.language or stored.language,
        )
    if not any(getattr(new, name) for name in names):
        new = replace(new, **{name: getattr(stored, name) for name in names})
    if stored.transcription and stored.transcription.recording_hash == new.recording_hash:
        return replace(new, transcription=stored.transcription)
    return new
