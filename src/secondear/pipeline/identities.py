"""Each conversation that is read, matched with what the workspace already knows of it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Self

from secondear.audio.identity import require_unchanged
from secondear.pipeline.namesakes import SHARED_ID, versioned, with_namesakes
from secondear.records.conversation import Conversation, Outcome, awaited_key
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.settings import Settings
from secondear.records.uri import is_url
from secondear.store import aliases, conversations
from secondear.store.database import Connection
from secondear.text.history import joined_histories
from secondear.text.masking import Masker
from secondear.workspace import Workspace

# Why a row is left out.
REPEAT = "a repeat of another row"
COPY = "a copy of another recording"
PART = "joined to another row of the same conversation"

_DETAILS = (
    "agent",
    "started_at",
    "user",
    "language",
    "outcome",
    "turns",
    "attributes",
    "keyed_metadata",
    "reported_duration_s",
    "untied_waits",
)


@dataclass(frozen=True, slots=True)
class _Original:
    """What is remembered of the first call that has some sound."""

    key: str
    id: str
    turns_hash: str | None
    detail: tuple[int, bool]  # its number of turns, and whether anything else is known of it

    @classmethod
    def of(cls, call: Conversation) -> Self:
        has_details = any(getattr(call, name) for name in _DETAILS)
        return cls(call.key, call.id, call.turns_hash, (len(call.turns), has_details))

    def is_copied_by(self, call: Conversation) -> bool:
        """Two logged calls with different words are two, even if one recording stands in for both."""
        if call.id != self.id and call.turns and self.turns_hash:
            return call.turns_hash == self.turns_hash
        return True


class Identities:
    """Gives each conversation its key, and keeps what the workspace learned about it from elsewhere."""

    def __init__(self, space: Workspace, masker: Masker | None = None) -> None:
        self.left_out: Counter[str] = Counter()  # by reason
        self._masker = masker
        self._originals: dict[str | None, _Original] = {}  # of the calls read so far, by their sound
        self._copies = 0
        self._first_copy = ""
        self._database = space.database
        self._settings = space.settings
        self._taken: set[str] = set()
        self._seen: dict[int, int] = {}  # hashes of a key and of its first details, to keep this small
        with self._database.reading() as db:
            self.has_awaited = conversations.any_awaited(db)

    @property
    def notes(self) -> list[str]:
        if not self._copies:
            return []
        more = f" So do {self._copies - 1:,} more copies of recordings." if self._copies > 1 else ""
        return [f"{self._first_copy}, so the call counts once.{more}"]

    def resolve(
        self, page: Sequence[Conversation], unstored: Mapping[str, Conversation] | None = None
    ) -> list[tuple[Conversation, Conversation | None]]:
        """Returns each conversation as it is to be stored, paired with its stored form if it has one.

        `unstored` holds, by key, those of earlier pages that are still being measured.
        """
        unstored = unstored or {}
        keyed = list(
            filter(None, (c if c.grows else self._once(c) if c.key else self._keyed(c) for c in page))
        )
        with self._database.reading() as db:
            keyed = with_namesakes(db, keyed, self._settings, self._masker, unstored.values())
            pairs = with_what_is_stored(db, keyed, self._settings, self.has_awaited, unstored)
        self.left_out[PART] += len(keyed) - len(pairs)
        return pairs

    def _once(self, conversation: Conversation) -> Conversation | None:
        """A record that stands twice counts once, unless its details differ, as another trial's would."""
        details = (conversation.key, conversation.stated_fields(), str(conversation.started_at))
        details_hash = hash((conversation.key, frozenset(details[1].items()), details[2]))
        if (first := self._seen.get(hash(conversation.key))) is None:
            self._seen[hash(conversation.key)] = details_hash
            return conversation
        if first == details_hash or (key := fingerprint(*details)) in self._taken:
            self.left_out[REPEAT] += 1
            return None
        self._taken.add(key)
        return replace(conversation, key=key)

    def _keyed(self, call: Conversation) -> Conversation | None:
        """Gives a call its key, or returns None if it only copies one that was read before it.

        A stored call with the same sound is the same call if it has the same path or id, or if its file has
        moved.
        """
        with self._database.reading() as db:
            known = conversations.with_audio(db, call.audio_hash or "")
        free = [(key, id, source) for key, id, source in known if key not in self._taken]
        same = (
            [key for key, _, source in free if source == call.source]
            or [key for key, id, _ in free if id == call.id]
            or [key for key, _, source in free if not is_url(source) and not Path(source).exists()]
        )
        if not same and call.origin != "planted":
            original = self._originals.get(call.audio_hash)
            if original and original.is_copied_by(call):
                return self._copy_of(original, call)
            if stored := self._stored_original(call, [key for key, _, _ in free]):
                if _is_intact(stored):
                    self._note_copy(call.id, stored.id)
                    return self._masker.conversation(stored) if self._masker else stored
                same = [stored.key]  # its own file holds another sound now
        key = same[0] if same else fingerprint(call.audio_hash, call.source)
        while not same and (key in self._taken or any(key == other for other, _, _ in known)):
            key = fingerprint(key)  # its first owner has since moved
        self._taken.add(key)
        call = replace(call, key=key)
        self._originals.setdefault(call.audio_hash, _Original.of(call))
        return call

    def _copy_of(self, original: _Original, call: Conversation) -> Conversation | None:
        """Of two copies the first stands for the call, unless more is known of the second."""
        call = replace(call, key=original.key)
        copy = _Original.of(call)
        if copy.detail > original.detail:
            self._originals[call.audio_hash] = copy
            self._note_copy(original.id, call.id)
            return call
        self._note_copy(call.id, original.id)
        self.left_out[COPY] += 1
        return None

    def _stored_original(self, call: Conversation, keys: Sequence[str]) -> Conversation | None:
        if not keys:
            return None
        with self._database.reading() as db:
            stored = conversations.with_keys(db, keys[:1]).get(keys[0])
        return stored if stored and _Original.of(stored).is_copied_by(call) else None

    def _note_copy(self, id: str, original_id: str) -> None:
        self._copies += 1
        if not self._first_copy:
            self._first_copy = f'The recording of "{id}" is a byte-identical copy of "{original_id}"'


def _is_intact(call: Conversation) -> bool:
    try:
        require_unchanged(call)
    except InputError:
        return False
    return True


def with_what_is_stored(
    db: Connection,
    keyed: Sequence[Conversation],
    settings: Settings,
    has_awaited: bool = True,
    unstored: Mapping[str, Conversation] | None = None,
) -> list[tuple[Conversation, Conversation | None]]:
    other_keys = aliases.keys_of(db, [new.key for new in keyed if new.grows])
    keyed = [replace(new, key=other_keys[new.key]) if new.key in other_keys else new for new in keyed]
    awaited = {new.key: awaited_key(new.id) for new in keyed if has_awaited}
    stored = conversations.with_keys(db, [*(new.key for new in keyed), *awaited.values()])
    latest: dict[str, Conversation] = {}
    for new in keyed:
        earlier = latest.get(new.key) or (unstored or {}).get(new.key) or stored.get(new.key)
        known = (earlier, stored.get(awaited.get(new.key, "")))
        latest[new.key] = versioned(reduce(merged, filter(None, known), new), settings)
    return [(new, stored.get(key)) for key, new in latest.items()]


def merged(new: Conversation, stored: Conversation) -> Conversation:
    """Combines a conversation that was just read with its stored form.

    A sidecar or sheet replaces what an earlier one said. A call that is read without either keeps its stored
    details.
    """
    if new.is_logged_chat and len(new.turns) < len(stored.turns):
        return stored  # an earlier version of the chat has come again
    new = replace(new, tags={**stored.tags, **new.tags}, parent=new.parent or stored.parent)
    new = replace(new, inferred_language=stored.inferred_language, language_basis=stored.language_basis)
    if stored.side_files:
        new = replace(new, side_files=tuple(sorted({*new.side_files, *stored.side_files})))
    if not stored.is_awaited:
        new = _with_id_note_of(new, stored)
    if stored.origin == "planted":  # whatever it is read with, it never becomes a real call
        new = replace(
            new,
            origin="planted",
            attributes={**stored.attributes, **new.attributes},
            language=new.language or stored.language,
        )
    if new.grows:
        new = _grown(new, stored)
    elif not any(getattr(new, name) for name in _DETAILS):
        new = replace(new, **{name: getattr(stored, name) for name in _DETAILS})
    if stored.outcome and stored.outcome.from_events and not (new.outcome and new.outcome.reward is not None):
        new = replace(new, outcome=replace(stored.outcome, end_reason=(new.outcome or Outcome()).end_reason))
    if stored.tracks and not new.tracks:
        new = replace(
            new,
            tracks=stored.tracks,
            audio_hash=stored.audio_hash,
            channel_map_declared=stored.channel_map_declared,
            agent_side=stored.agent_side,
            agent_is_second_voice=stored.agent_is_second_voice,
        )
    elif stored.tracks and stored.audio_hash == new.audio_hash:  # what was silenced stays so
        silenced_s = tuple(sorted({*new.tracks[0].silenced_s, *stored.tracks[0].silenced_s}))
        new = replace(new, tracks=tuple(replace(track, silenced_s=silenced_s) for track in new.tracks))
        new = _with_side_found_before(new, stored)
    heard = stored.second_hearing
    if heard and heard.recording_hash == new.recording_hash and stored.turns_hash == new.turns_hash:
        new = replace(new, second_hearing=heard)
    if stored.transcription and stored.transcription.recording_hash == new.recording_hash:
        return replace(new, transcription=stored.transcription)
    return new


def _with_id_note_of(new: Conversation, stored: Conversation) -> Conversation:
    """The note on a shared id stays with the conversation that came second, so rereading changes nothing."""
    if (SHARED_ID in new.warnings) == (SHARED_ID in stored.warnings):
        return new
    if SHARED_ID in stored.warnings:
        return replace(new, warnings=(*new.warnings, SHARED_ID))
    return replace(new, warnings=tuple(text for text in new.warnings if text != SHARED_ID))


def _with_side_found_before(new: Conversation, stored: Conversation) -> Conversation:
    """What is known about the agent's side holds until somebody states otherwise."""
    if len(new.tracks) != len(stored.tracks) or stored.channel_map_declared:
        return new
    if stored.agent_is_second_voice:
        return replace(new, agent_side=stored.agent_side, agent_is_second_voice=True)
    if new.channel_map_declared:
        return new
    bases = [side.basis for side in (new.agent_side, stored.agent_side) if side]
    if new.agent_side and ("stated" in bases or stored.agent_side is None):
        return new
    pairs = zip(new.tracks, stored.tracks, strict=True)
    tracks = tuple(replace(track, channel=earlier.channel) for track, earlier in pairs)
    return replace(new, tracks=tracks, agent_side=stored.agent_side)


def _grown(new: Conversation, stored: Conversation) -> Conversation:
    if new.attributes.get("platform") == "twilio" != stored.attributes.get("platform", "twilio"):
        # The platform that ran the agent knows more of the call than the one that carried it.
        new = replace(new, id=stored.id, attributes={**new.attributes, **stored.attributes})
    earlier, later = (
        (new, stored)
        if new.started_at and stored.started_at and new.started_at < stored.started_at
        else (stored, new)
    )
    # A platform sends its whole transcript each time; spans come a few at a time.
    turns = (
        (new.turns or stored.turns)
        if "platform" in new.attributes
        else joined_histories(earlier.turns, later.turns)
    )
    details = {name: getattr(new, name) or getattr(stored, name) for name in _DETAILS}
    details |= {
        "turns": turns,
        "untied_waits": new.untied_waits if new.turns else stored.untied_waits,
        "started_at": earlier.started_at or later.started_at,
        "attributes": {**stored.attributes, **new.attributes},
        "keyed_metadata": {**stored.keyed_metadata, **new.keyed_metadata},
    }
    return replace(new, **details, source=stored.source or new.source)
