"""A conversation and its parts."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

from secondear.records.fingerprint import fingerprint

Role: TypeAlias = Literal["caller", "agent", "tool", "system"]
Origin: TypeAlias = Literal["production", "planted", "simulated", "demo"]
Layout: TypeAlias = Literal["split", "mixed", "text"]
Speakers: TypeAlias = Literal["channels", "transcript", "voices"]  # how the roles in a recording are known
Stage: TypeAlias = Literal["endpointing", "recognition", "model", "tool", "synthesis"]
LanguageBasis: TypeAlias = Literal["detected", "setting", "batch", "common_words"]
Attribute: TypeAlias = str | int | float | bool

FULL_REWARD = 1 - 1e-6
SIDES: tuple[Role, ...] = ("caller", "agent")
STAGES: tuple[Stage, ...] = ("endpointing", "recognition", "model", "tool", "synthesis")

_ROLE_NAMES: dict[Role, tuple[str, ...]] = {
    "caller": ("caller", "user", "customer", "human", "client", "visitor", "cliente", "usuario"),
    "agent": ("agent", "assistant", "bot", "ai", "model", "chatbot", "operator", "agente"),
    "tool": ("tool", "function"),
    "system": ("system", "developer"),
}
USUAL_ROLES: dict[str, Role] = {name: role for role, names in _ROLE_NAMES.items() for name in names}
# A folder with one of these names may well hold whole calls, such as those of members.
_TRADE_NAMES: dict[Role, tuple[str, ...]] = {
    "caller": ("patient", "member", "guest", "prospect", "subscriber", "consumer", "cust", "paciente"),
    "agent": (
        "rep",
        "representative",
        "receptionist",
        "advisor",
        "adviser",
        "csr",
        "ivr",
        "voicebot",
        "gpt",
        "asistente",
    ),
}
ROLES: dict[str, Role] = USUAL_ROLES | {name: role for role, names in _TRADE_NAMES.items() for name in names}


def other_side(role: Role) -> Role:
    return "agent" if role == "caller" else "caller"


@dataclass(frozen=True, kw_only=True)
class Track:
    """One channel of a file, or all its channels mixed when `channel` is None."""

    uri: str
    channel: int | None = None
    role: Role | None = None
    offset_s: float = 0.0
    owned: bool = False  # the workspace made the file, and may delete it
    silenced_s: tuple[tuple[float, float], ...] = ()  # stretches of the call that nobody is to hear


@dataclass(frozen=True, kw_only=True)
class Word:
    text: str
    start_s: float
    end_s: float


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    name: str
    arguments: str = ""
    id: str | None = None


@dataclass(frozen=True, kw_only=True)
class StageTime:
    """How long one step towards an agent's reply took, as its platform logged it."""

    stage: Stage
    duration_s: float
    name: str | None = None  # of a tool


@dataclass(frozen=True, kw_only=True)
class Wait:
    """What a platform logged of the time before one reply."""

    stages: tuple[StageTime, ...] = ()
    total_s: float | None = None


@dataclass(frozen=True, kw_only=True)
class Turn:
    """One message. Its role is None where a mixed recording does not tell who spoke."""

    role: Role | None
    text: str
    start_s: float | None = None
    end_s: float | None = None
    words: tuple[Word, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None  # on a tool's turn, the call that it answers
    error: bool = False  # on a tool's turn, that the log marks it as failed
    said: str | None = None  # what was really spoken, where `text` is what the platform heard or meant to say
    stages: tuple[StageTime, ...] = ()  # on an agent's turn, where the wait before it went
    wait_s: float | None = None  # that whole wait, if the platform states it

    @classmethod
    def plain(cls, role: Role | None, text: str) -> Self:
        """Makes a turn with only a role and a text, as most turns of a chat are.

        It is far quicker to make and to pickle, because the other fields stay as the class's defaults.
        """
        turn = object.__new__(cls)
        turn.__dict__.update(role=role, text=text)
        return turn

    def without_latency(self) -> Self:
        return replace(self, stages=(), wait_s=None) if self.stages or self.wait_s is not None else self


@dataclass(frozen=True, kw_only=True)
class Transcription:
    """What a speech recogniser heard. It is kept beside the turns that came with the call."""

    turns: tuple[Turn, ...]
    language: str | None
    model: str  # a fingerprint
    recording_hash: str | None


@dataclass(frozen=True, kw_only=True)
class AgentSide:
    """How it is known which channel or voice is the agent, where the call's own details do not say."""

    basis: Literal["stated", "call", "batch", "assumed", "unknown"]  # unknown until the call has been heard
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Outcome:
    reward: float | None = None
    end_reason: str | None = None
    from_events: bool = False  # the reward

    @property
    def verdict(self) -> str | None:
        """Only the full reward is success."""
        if self.reward is None:
            return None
        return "succeeded" if self.reward >= FULL_REWARD else "failed"


@dataclass(frozen=True, kw_only=True)
class Conversation:
    """A call or a chat. `key` identifies it in a workspace; `id` is for people, and may repeat."""

    key: str = ""
    id: str
    source: str
    agent: str | None = None
    started_at: datetime | None = None
    user: str | None = None
    language: str | None = None
    inferred_language: str | None = None  # where none is stated; no key depends on it
    language_basis: LanguageBasis | None = None  # of the inferred language
    origin: Origin = "production"
    parent: str | None = None
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    tags: Mapping[str, Attribute] = field(default_factory=dict)  # from raters; no rereading drops them
    # Metadata that is keyed by ids, as JSON texts. It is kept and exported, but gives no fields.
    keyed_metadata: Mapping[str, str] = field(default_factory=dict)
    outcome: Outcome | None = None
    turns: tuple[Turn, ...] = ()
    transcription: Transcription | None = None
    # Only some of `turns`, as our recogniser heard them. Each has its platform turn's role and start.
    second_hearing: Transcription | None = None
    tracks: tuple[Track, ...] = ()
    side_files: tuple[str, ...] = ()  # the sidecars, transcripts and sheets that were read with its recording
    channel_map_declared: bool = False  # for this very call, rather than assumed for the batch
    agent_side: AgentSide | None = None
    agent_is_second_voice: bool = False  # of a mixed recording, in the order in which they first speak
    audio_hash: str | None = None
    reported_duration_s: float | None = None
    untied_waits: tuple[Wait, ...] = ()  # latency figures of which the log does not tell the turn
    warnings: tuple[str, ...] = ()
    grows: bool = False  # it comes in parts, such as spans or webhooks, and a later one adds to it
    source_records_tools: bool = False  # it has no tool of its own, but another from its source has
    latest_key: str | None = None  # of a chat that was updated: the key that its last version came with

    @classmethod
    def awaited(cls, id: str) -> Self:
        """Returns a placeholder that holds the ratings of a conversation not yet read."""
        return cls(key=awaited_key(id), id=id, source="")

    @property
    def is_awaited(self) -> bool:
        return not self.source

    @property
    def is_logged_chat(self) -> bool:
        """Whether it came whole and without audio, so that its key depends on its turns."""
        return not (self.grows or self.tracks)

    @property
    def is_side_in_doubt(self) -> bool:
        return self.agent_side is not None and self.agent_side.basis in ("assumed", "batch")

    @property
    def transcript(self) -> tuple[Turn, ...]:
        return self.transcription.turns if self.transcription else self.turns

    @property
    def has_words(self) -> bool:
        return any(turn.text for turn in self.transcript)

    @property
    def heard_again(self) -> dict[int, str]:
        """What our recogniser made of the turns that it listened to again, by their numbers."""
        if not self.second_hearing:
            return {}
        texts = {(turn.role, turn.start_s): turn.text for turn in self.second_hearing.turns}
        return {
            number: texts[turn.role, turn.start_s]
            for number, turn in enumerate(self.turns)
            if turn.text and (turn.role, turn.start_s) in texts
        }

    @cached_property
    def records_tools(self) -> bool:
        return any(turn.tool_calls or turn.role == "tool" for turn in self.turns)

    @cached_property
    def turns_hash(self) -> str | None:
        return hash_of_turns(self.turns)

    @cached_property
    def transcript_hash(self) -> str | None:
        return hash_of_turns(self.transcription.turns) if self.transcription else self.turns_hash

    @property
    def spoken_language(self) -> str | None:
        return self.language or (self.transcription.language if self.transcription else None)

    @property
    def heard_hash(self) -> str | None:
        """The hash of the recording as judges and people hear it, with masked stretches silenced."""
        silenced = self.tracks[0].silenced_s if self.tracks else ()
        return fingerprint(self.recording_hash, silenced) if silenced else self.recording_hash

    @property
    def recording_hash(self) -> str | None:
        """Covers the sound and who is on which track, but not where the files lie."""
        if not self.tracks:
            return None
        return fingerprint(self.audio_hash, [(t.channel, t.role, t.offset_s) for t in self.tracks])

    def parsed_metadata(self) -> dict[str, Any]:
        """Returns the keyed metadata as objects. What masking has made invalid as JSON stays a text."""
        parsed = {}
        for name, text in self.keyed_metadata.items():
            try:
                parsed[name] = json.loads(text)
            except ValueError:
                parsed[name] = text
        return parsed

    def fields(self) -> dict[str, Attribute]:
        """All that a selection or a split can name."""
        fields = self.stated_fields()
        if self.inferred_language:
            fields.setdefault("language", self.inferred_language)
        return fields

    def stated_fields(self) -> dict[str, Attribute]:
        """The fields without an inferred language, for keys and hashes."""
        named = {
            "id": self.id,
            "agent": self.agent,
            "user": self.user,
            "language": self.spoken_language,
            "origin": self.origin,
            "reward": self.outcome.reward if self.outcome else None,
            "end_reason": self.outcome.end_reason if self.outcome else None,
        }
        stated = {name: value for name, value in named.items() if isinstance(value, Attribute)}
        return {**self.tags, **self.attributes, **stated}


def awaited_key(id: str) -> str:
    return fingerprint("awaited", id)


def _as_hashed(turn: Turn) -> Turn:
    """Keys and judges' inputs must depend neither on latency nor on a second version."""
    turn = turn.without_latency()
    return turn if turn.said is None else replace(turn, said=None)


def hash_of_turns(turns: tuple[Turn, ...]) -> str | None:
    # Most turns have nothing but a role and a text, and those are much quicker to hash.
    rows = [
        _as_hashed(turn)
        if turn.start_s is not None or turn.tool_calls or turn.role == "tool"
        else f"{turn.role} {turn.text}"
        for turn in turns
    ]
    return fingerprint(rows) if rows else None


@dataclass(frozen=True, kw_only=True)
class Failure:
    """An item that a batch could not finish."""

    source: str
    error: str
