"""A recording is known by its bytes, not by its name."""

from collections.abc import Sequence

from secondear.records.conversation import Conversation, Track
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.uri import content_hash


def audio_hash(tracks: Sequence[Track]) -> str:
    try:
        return fingerprint([content_hash(uri) for uri in dict.fromkeys(track.uri for track in tracks)])
    except OSError as error:
        raise InputError(f"the recording cannot be read: {error.strerror or error}") from error


def require_unchanged(conversation: Conversation) -> None:
    """Tomorrow's call1.wav must not be heard in place of today's."""
    if audio_hash(conversation.tracks) != conversation.audio_hash:
        raise InputError("the file has changed since this call was read; put the original back")
