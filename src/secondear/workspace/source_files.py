"""The files that conversations came from: those that were uploaded, and those that are the user's."""

import json
import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from secondear.formats.call_files import group_calls
from secondear.formats.files import File
from secondear.formats.transcripts.finding import transcripts_near
from secondear.records.conversation import Conversation
from secondear.records.uri import is_url
from secondear.workspace.workspace import Workspace

# In an upload that has been read: the recordings that it keeps, by their conversation's key.
OWNERS_FILE = "owners.json"


@dataclass
class ConversationFiles:
    """Gathers the files of conversations that are about to be forgotten."""

    _owned: set[str] = field(default_factory=set)  # recordings that secondear fetched or made
    _given: set[str] = field(default_factory=set)  # the other recordings
    _named: set[str] = field(default_factory=set)  # every file that a conversation names

    def add(self, conversation: Conversation) -> None:
        self._named |= files_of(conversation)
        for track in conversation.tracks:
            if track.owned:
                self._owned.add(track.uri)
            else:
                self._given.add(track.uri)

    def divided(self, space: Workspace, keys: Collection[str]) -> tuple[set[str], set[str]]:
        """Returns the files that are the workspace's to delete, and those that are left to the user."""
        files = self._named | files_beside(self._given)
        uploaded = {uri for uri in files if is_uploaded(space, uri)} | uploaded_copies(space, keys)
        to_delete = {uri for uri in self._owned if _is_in_workspace(space, uri)}
        to_delete |= set(filter(os.path.isfile, uploaded))
        for folder in space.folder.glob("recordings/*/"):  # what has come, and is not yet attached
            to_delete |= {str(file) for key in keys if (file := folder / f"{key}.audio").exists()}
        gone = {uri for uri in self._owned if not Path(uri).is_file()}
        return to_delete, set(filter(_is_file_or_url, files - uploaded - to_delete - gone))


def uploads_folder(space: Workspace) -> Path:
    return space.folder / "uploads"


def files_of(conversation: Conversation) -> set[str]:
    return {conversation.source, *conversation.side_files, *(track.uri for track in conversation.tracks)}


def is_uploaded(space: Workspace, uri: str) -> bool:
    return _is_under(uri, uploads_folder(space))


def _is_under(uri: str, folder: Path) -> bool:
    return Path(os.path.normpath(uri)).is_relative_to(os.path.normpath(folder))


def _is_in_workspace(space: Workspace, uri: str) -> bool:
    """A folder in the workspace may be a link to another disk, and the workspace itself may be a link."""
    return _is_under(uri, space.folder) or Path(uri).resolve().is_relative_to(space.folder.resolve())


def _is_file_or_url(source: str) -> bool:
    """A conversation may also have come from the API, from a platform, or from Python's memory."""
    return source not in ("", "api") and not source.endswith(":") and not source.startswith("memory://")


def uploaded_copies(space: Workspace, keys: Collection[str]) -> set[str]:
    """Also finds the earlier copies of a recording that was uploaded twice."""
    copies = set()
    for file in uploads_folder(space).glob(f"*/{OWNERS_FILE}"):
        for key, names in json.loads(file.read_text("utf-8")).items():
            if key in keys:
                copies |= {str(file.parent / name) for name in names}
    return copies


def files_beside(recordings: Collection[str]) -> set[str]:
    """Finds the sidecars and transcripts that are named like these recordings, whether read or not."""
    files = [File(uri=uri, kind="audio", named=True) for uri in sorted(recordings) if not is_url(uri)]
    # A file may be one side of a pair or a whole call, and its companions are named after either.
    calls = group_calls(files, is_mono=lambda _: True)
    for file in files:
        calls += group_calls([file], is_mono=lambda _: True)
    transcripts = {file.uri for file in transcripts_near(calls, ())}
    sidecars = (str(Path(f"{path}.json")) for call in calls for path in (call.base, call.first.path))
    return transcripts | set(filter(os.path.isfile, sidecars))
