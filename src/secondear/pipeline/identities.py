"""Each conversation that is read, matched with what the workspace already knows of it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

from secondear.records.conversation import Conversation, Outcome
from secondear.records.fingerprint import fingerprint
from secondear.records.settings import Settings
from secondear.records.uri import is_url
from secondear.store import aliases, conversations
from secondear.store.database import Connection
from secondear.text.history import joined_histories
from secondear.workspace import Workspace

_DETAILS = (
    "agent",
    "started_at",
    "user",
    "language",
    "outcome",
    "turns",
    "attributes",
    "reported_duration_s",
)


class Identities:
    """Gives each conversation its key, and keeps what the workspace learned about it from elsewhere."""

    def __init__(self, space: Workspace) -> None:
        self._database = space.database
        self._settings = space.settings
        self._taken: set[str] = set()
        self._seen: dict[int, int] = {}  # hashes of a key and of its first details, to keep this small
        with self._database.reading() as db:
            self.has_awaited = conversations.any_awaited(db)

    def resolve(self, page: Sequence[Conversation]) -> list[tuple[Conversation, Conversation | None]]:
        """Returns each conversation as it is to be stored, paired with its stored form if it has one."""
        keyed = list(
            filter(None, (c if c.grows else self._once(c) if c.key else self._keyed(c) for c in page))
        )
        with self._database.reading() as db:
            return with_what_is_stored(db, keyed, self._settings, self.has_awaited)

    def _once(self, conversation: Conversation) -> Conversation | None:
        """A record that stands twice counts once, unless its details differ, as another trial's would."""
        details = (conversation.key, conversation.fields(), str(conversation.started_at))
        details_hash = hash((conversation.key, frozenset(details[1].items()), details[2]))
        if (first := self._seen.get(hash(conversation.key))) is None:
            self._seen[hash(conversation.key)] = details_hash
            return conversation
        if first == details_hash or (key := fingerprint(*details)) in self._taken:
            return None
        self._taken.add(key)
        return replace(conversation, key=key)

    def _keyed(self, call: Conversation) -> Conversation:
        """Gives a call its key.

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
        key = same[0] if same else fingerprint(call.audio_hash, call.source)
        while not same and (key in self._taken or any(key == other for other, _, _ in known)):
            key = fingerprint(key)  # its first owner has since moved
        self._taken.add(key)
        return replace(call, key=key)


def with_what_is_stored(
    db: Connection, keyed: Sequence[Conversation], settings: Settings, has_awaited: bool = True
) -> list[tuple[Conversation, Conversation | None]]:
    other_keys = aliases.keys_of(db, [new.key for new in keyed if new.grows])
    keyed = [replace(new, key=other_keys[new.key]) if new.key in other_keys else new for new in keyed]
    awaited = {new.key: Conversation.awaited(new.id).key for new in keyed if has_awaited}
    stored = conversations.with_keys(db, [*(new.key for new in keyed), *awaited.values()])
    latest: dict[str, Conversation] = {}
    for new in keyed:
        known = (latest.get(new.key) or stored.get(new.key), stored.get(awaited.get(new.key, "")))
        latest[new.key] = _versioned(reduce(merged, filter(None, known), new), settings)
    return [(new, stored.get(key)) for key, new in latest.items()]


def _versioned(conversation: Conversation, settings: Settings) -> Conversation:
    if conversation.agent or not (settings.versions.deployed and conversation.started_at):
        return conversation
    return replace(conversation, agent=settings.versions.at(conversation.started_at, settings.zone))


def merged(new: Conversation, stored: Conversation) -> Conversation:
    """Combines a conversation that was just read with its stored form.

    A sidecar or sheet replaces what an earlier one said. A call that is read without either keeps its stored
    details.
    """
    new = replace(new, tags={**stored.tags, **new.tags}, parent=new.parent or stored.parent)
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
    if stored.transcription and stored.transcription.recording_hash == new.recording_hash:
        return replace(new, transcription=stored.transcription)
    return new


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
        "started_at": earlier.started_at or later.started_at,
        "attributes": {**stored.attributes, **new.attributes},
    }
    return replace(new, **details, source=stored.source or new.source)
