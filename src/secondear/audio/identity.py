"""A recording is known by its bytes, not by its name."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from secondear.audio.decode import opening, stream_of
from secondear.records.conversation import Conversation, Track
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.uri import content_hash, hash_of_file, open_whole


@dataclass(frozen=True)
class Probe:
    hash: str
    channels: int
    stated_s: float | None


def probe(uri: str) -> Probe:
    with ExitStack() as stack, opening():
        file = stack.enter_context(open_whole(uri))
        stream = stream_of(file, stack)
        return Probe(hash_of_file(file), stream.channels, stream.stated_s)


def hash_of_files(hashes: Iterable[str]) -> str:
    return fingerprint(list(hashes))


def audio_hash(tracks: Sequence[Track]) -> str:
    try:
        return hash_of_files(map(content_hash, dict.fromkeys(track.uri for track in tracks)))
    except OSError as error:
        raise InputError(f"the recording cannot be read: {error.strerror or error}") from error


def require_unchanged(conversation: Conversation) -> None:
    """Raises InputError if the recording's files have changed since the call was read."""
    if audio_hash(conversation.tracks) != conversation.audio_hash:
        raise InputError("the file has changed since this call was read; put the original back")
