"""An upload's folder in the workspace: taking files in, unpacking zips, and clearing up."""

import json
import re
import shutil
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import BinaryIO
from uuid import uuid4

from secondear.formats.archives import files_in_zip
from secondear.formats.drafts import drafted
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, Progress
from secondear.records.uri import as_os_errors, uri_in_zip
from secondear.store import background_jobs, conversations
from secondear.workspace import Workspace
from secondear.workspace.source_files import OWNERS_FILE, uploads_folder

LARGEST_FILE_BYTES = 2 << 30
LARGEST_UPLOAD_BYTES = 10 << 30  # with its zips unpacked
MOST_FILES = 2000  # a zip counts as one
_SPARE_BYTES = 200 << 20  # left on the disk for the database
_LONGEST_NAME_BYTES = 240
_ABANDONED_AFTER_S = 24 * 3600
_ID = re.compile(r"[0-9a-f]{32}")
_NOT_IN_NAMES = re.compile(r"[/\\\x00-\x1f\ud800-\udfff]")
_JUNK = (".", "~$", "__MACOSX")


@dataclass(frozen=True)
class Upload:
    space: Workspace
    id: str  # chosen by the browser, so that sending a file twice stores it once

    def __post_init__(self) -> None:
        if not _ID.fullmatch(self.id):
            raise InputError("An upload's id must be 32 hexadecimal digits.")

    @property
    def folder(self) -> Path:
        return uploads_folder(self.space) / self.id

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def job_file(self) -> Path:
        """Holds the number of the job that reads it. No file is taken after that."""
        return self.folder / "job"

    @property
    def is_tidied(self) -> bool:
        return (self.folder / OWNERS_FILE).exists()

    @contextmanager
    def receiving(self, name: str, size_bytes: int) -> Iterator[BinaryIO]:
        """Opens a file for the bytes. It joins the upload only when it is whole and acceptable."""
        if not _is_plain(name):
            raise InputError(f'"{name[:80]}" cannot be used as the name of a file. Rename it.')
        if self.job_file.exists() or self.is_tidied:
            raise InputError("This upload has been handed in already. Choose the files again.")
        others = [path for path in self.files.glob("*") if path.name != name]
        if len(others) >= MOST_FILES:
            raise InputError(f"An upload takes up to {MOST_FILES:,} files. Put them in a zip.")
        others_bytes = sum(path.stat().st_size for path in others)
        self._require_room(name, size_bytes, others_bytes)
        self.files.mkdir(parents=True, exist_ok=True)
        draft = self.folder / f"{uuid4().hex}.part"
        try:
            with draft.open("wb") as file:
                yield file
            if name.lower().endswith(".zip"):
                self._require_room(name, sum(_members(draft, name).values()), others_bytes)
            draft.replace(self.files / name)
        finally:
            draft.unlink(missing_ok=True)

    def unpack(self, on_progress: OnProgress) -> None:
        """Replaces each zip by a folder, so that one call's files can be deleted alone."""
        for path in sorted(self.files.glob("*")):
            if not (path.name.lower().endswith(".zip") and path.is_file()):
                continue
            members = _members(path, path.name)
            folder = path.with_name(f"{path.name[:-4]}-zip")
            shutil.rmtree(folder, ignore_errors=True)  # from an attempt that was interrupted
            others = (other for other in self.files.rglob("*") if other != path)
            self._require_room(
                path.name, sum(members.values()), sum(other.stat().st_size for other in others)
            )
            try:
                with as_os_errors(), zipfile.ZipFile(path) as archive:
                    for done, name in enumerate(members):
                        on_progress(Progress("Unpacking", done, len(members)))
                        _extract(archive, name, folder)
            except OSError as error:
                raise InputError(f"{path.name} cannot be unpacked ({error}). Make the zip again.") from error
            path.unlink()

    def tidy(self) -> None:
        """Deletes all but the recordings of stored conversations. Words now live in the database, masked."""
        with self.space.database.reading() as db:
            keys = conversations.keys_mentioning(db, self.id)
        owners = {}
        for scored in self.space.scored(keys, ()):
            parts = {track.uri.partition(self.id)[2][1:] for track in scored.conversation.tracks}
            if names := sorted(filter(None, parts)):
                owners[scored.conversation.key] = names
        kept = {self.folder / name for names in owners.values() for name in names}
        with drafted(self.folder / OWNERS_FILE) as draft:
            draft.write_text(json.dumps(owners), "utf-8")
        for path in sorted([*self.files.rglob("*"), *self.folder.glob("*.part")], reverse=True):
            if path.is_file() and path not in kept:
                path.unlink()
            elif path.is_dir() and not any(path.iterdir()):
                path.rmdir()

    def _require_room(self, name: str, size_bytes: int, others_bytes: int) -> None:
        if size_bytes + others_bytes > LARGEST_UPLOAD_BYTES:
            raise InputError(
                f"With {name}, the upload is over the limit of {LARGEST_UPLOAD_BYTES >> 30} GB. "
                "Send it in several parts."
            )
        if size_bytes + _SPARE_BYTES > shutil.disk_usage(self.space.folder).free:
            raise InputError(f"The server's disk has no room for {name}. Free some disk space.")


def tidy_abandoned(space: Workspace) -> None:
    """Clears up the uploads that were never handed in, failed or were cancelled, after a day."""
    with space.database.reading() as db:
        in_use = {job.arguments.get("upload") for job in background_jobs.active(db)}
    for folder in uploads_folder(space).glob("*/"):
        is_old = time.time() > folder.stat().st_mtime + _ABANDONED_AFTER_S
        if is_old and _ID.fullmatch(folder.name) and folder.name not in in_use:
            upload = Upload(space, folder.name)
            if not upload.is_tidied:
                upload.tidy()


def _is_plain(name: str) -> bool:
    """Whether it is the name of a visible file, with no folder and no drive in it."""
    if not name.strip() or name.startswith(".") or _NOT_IN_NAMES.search(name) or PureWindowsPath(name).drive:
        return False
    return len(name.encode()) <= _LONGEST_NAME_BYTES


def _members(path: Path, shown_name: str) -> dict[str, int]:
    """Returns the unpacked size of each file that is safe to read. Only the zip's index is read."""
    try:
        uris = files_in_zip(str(path), _JUNK)
    except InputError as error:
        raise InputError(f"{str(error).replace(str(path), shown_name)}.") from None
    names = [uri.removeprefix(uri_in_zip(str(path), "")) for uri in uris]
    with zipfile.ZipFile(path) as archive:
        return {name: archive.getinfo(name).file_size for name in names}


def _extract(archive: zipfile.ZipFile, name: str, folder: Path) -> None:
    parts = PureWindowsPath(name).parts
    if not (parts and all(map(_is_plain, parts))):
        raise OSError(f"{name[:80]!r} cannot be used as the name of a file")
    target = folder.joinpath(*parts)
    target.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(name) as packed, target.open("xb") as file:
        shutil.copyfileobj(packed, file)
