"""The files that conversations came from: those that were uploaded, and those that are the user's."""

import json
import os
from collections.abc import Collection
from pathlib import Path

from secondear.formats.call_files import group_calls
from secondear.formats.files import File
from secondear.formats.transcripts.finding import transcripts_near
from secondear.records.conversation import Conversation
from secondear.records.uri import is_url
from secondear.workspace.workspace import Workspace

# In an upload that has been read: the recordings that it keeps, by their conversation's key.
OWNERS_FILE = "owners.json"


def uploads_folder(space: Workspace) -> Path:
    return space.folder / "uploads"


def files_of(conversation: Conversation) -> set[str]:
    return {conversation.source, *conversation.side_files, *(track.uri for track in conversation.tracks)}


def is_uploaded(space: Workspace, uri: str) -> bool:
    return Path(os.path.normpath(uri)).is_relative_to(os.path.normpath(uploads_folder(space)))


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
    calls = group_calls(files, lambda _: True) + [
        call for file in files for call in group_calls([file], bool)
    ]
    transcripts = {file.uri for file in transcripts_near(calls, ())}
    sidecars = (str(Path(f"{path}.json")) for call in calls for path in (call.base, call.first.path))
    return transcripts | set(filter(os.path.isfile, sidecars))
