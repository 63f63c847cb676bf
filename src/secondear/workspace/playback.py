"""Playable copies of recordings, kept for a while in the workspace."""

from contextlib import suppress
from pathlib import Path

from secondear.audio.playback import outlines, write_playable
from secondear.formats.drafts import drafted
from secondear.records.errors import NotFound
from secondear.records.scored import ScoredConversation
from secondear.workspace.workspace import Workspace

__all__ = ["discard_playable", "outlines", "playable"]

_MOST_BYTES = 2 << 30


def playable(space: Workspace, scored: ScoredConversation) -> Path:
    conversation = scored.conversation
    folder = _folder(space)
    if not conversation.tracks:
        raise NotFound("This conversation has no recording.")
    path = folder / f"{conversation.key}-{conversation.heard_hash}-{scored.layout}.wav"
    if not path.exists():
        folder.mkdir(exist_ok=True)
        discard_playable(space, {conversation.key}, ".wav")  # an earlier one may have less silenced
        _make_room(folder)
        with drafted(path) as draft:
            write_playable(conversation, scored.layout == "split", draft)
    return path


def discard_playable(space: Workspace, keys: set[str], suffix: str = "") -> None:
    for path in _folder(space).glob(f"*{suffix}"):
        if path.name.partition("-")[0] in keys:
            path.unlink(missing_ok=True)


def _folder(space: Workspace) -> Path:
    return space.folder / "playable"


def _make_room(folder: Path) -> None:
    with suppress(FileNotFoundError):  # another request is doing the same
        total = 0
        for path in sorted(folder.glob("*.wav"), key=lambda path: -path.stat().st_mtime):
            total += path.stat().st_size
            if total > _MOST_BYTES:
                path.unlink()
