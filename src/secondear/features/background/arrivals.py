"""Handing in an upload or a pull, and listing what it brought. The reading itself is in `reading.py`."""

import os
from collections.abc import Mapping
from typing import Any

from secondear.features.background.jobs import find_job, start
from secondear.features.background.uploads import Upload
from secondear.formats.drafts import drafted
from secondear.formats.vendors.registry import APIS
from secondear.records.errors import InputError, NotFound
from secondear.records.scored import ScoredConversation
from secondear.render.numbers import counted
from secondear.store import runs
from secondear.workspace import Workspace


def platforms() -> list[dict[str, Any]]:
    """Tells of each platform where it is, and which of its keys the server lacks."""
    return [
        {
            "name": name,
            "label": "ElevenLabs" if name == "elevenlabs" else name.title(),
            "missing": [key for key in api.keys if not os.environ.get(key, "").strip()],
        }
        for name, api in APIS.items()
    ]


def start_upload(upload: Upload, options: Mapping[str, Any]) -> int:
    if upload.job_file.exists():
        return int(upload.job_file.read_text())
    if not (names := sorted(path.name for path in upload.files.glob("*"))):
        raise InputError("No file has arrived. Choose some files first.")
    title = f"Upload of {counted(len(names), 'file')}"  # a file's name may be a customer's
    number = start(upload.space, "upload", title, {**options, "upload": upload.id})
    with drafted(upload.job_file) as draft:
        draft.write_text(str(number))
    return number


def start_pull(space: Workspace, options: Mapping[str, Any]) -> int:
    platform = next((each for each in platforms() if each["name"] == options["platform"]), None)
    if not platform:
        raise InputError(f"Choose one of these platforms: {', '.join(APIS)}.")
    if platform["missing"]:
        raise InputError(f"The server needs {' and '.join(platform['missing'])} in its environment.")
    space.selection((), options["since"], options["until"])  # a faulty date is refused on the form
    return start(space, "pull", f"Calls from {platform['label']}", options)


def conversations_of(space: Workspace, number: int, offset: int) -> tuple[int, list[ScoredConversation]]:
    """Returns how many of a job's conversations are still there, and a page of them."""
    result = find_job(space, number).result
    if not (result and (run := result.data.get("run"))):
        raise NotFound(f"Job {number} has read no conversations.")
    with space.database.reading() as db:
        total = runs.count(db, run)
        keys = runs.page(db, run, offset=offset)
    return total, list(space.scored(list(keys.values())))
