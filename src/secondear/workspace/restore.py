"""Restoring a backup to an empty workspace, in any folder and on either kind of database."""

import shutil
import stat
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from secondear.records.errors import InputError, StoreUnavailable
from secondear.records.progress import OnProgress, Progress, quietly
from secondear.store import conversations, copying, snapshots
from secondear.store.database import Database
from secondear.workspace.backup import FORMAT, MANIFEST, BackupResult, Manifest
from secondear.workspace.workspace import SETTINGS_FILE, PathLike, Workspace

_LARGEST_MANIFEST_BYTES = 1 << 20
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValidationError)


def restore(
    file: PathLike, *, workspace: PathLike | None = None, on_progress: OnProgress = quietly
) -> BackupResult:
    """Makes a workspace from a backup. Its folder, and its PostgreSQL database if any, must be empty."""
    space = Workspace(workspace)
    path = Path(file).expanduser().absolute()
    if not path.is_file():
        raise InputError(f"{path}: there is no such file; check the path")
    try:
        _require_empty(space.folder)
        with zipfile.ZipFile(path) as archive:
            manifest = _manifest_of(archive, space)
            members = _checked_members(archive)
            space.folder.mkdir(parents=True, exist_ok=True)
            if sum(member.file_size for member in members) > shutil.disk_usage(space.folder).free:
                raise InputError(
                    f"{path} does not fit in {space.folder} once unpacked. Free some disk space."
                )
            # Nothing takes its place until all of it has been unpacked and checked.
            with TemporaryDirectory(dir=space.folder, prefix=".") as unpacked:
                for done, member in enumerate(members):
                    on_progress(Progress("Unpacking", done, len(members)))
                    archive.extract(member, unpacked)
                count = _install(Path(unpacked), space, manifest)
    except _DAMAGED as error:
        raise InputError(f"{path} is damaged, or is not a backup. Use another copy of it.") from error
    except OSError as error:
        raise StoreUnavailable(
            f"{path} cannot be restored to {space.folder}: {error.strerror}. Check the disk and the "
            "permissions."
        ) from error
    return BackupResult(
        file=path,
        workspace=space.folder,
        conversations=count,
        files=len(members) - 1,
        size_bytes=path.stat().st_size,
        made_at=manifest.made_at,
        warnings=_settings_notes(space, manifest),
    )


def _require_empty(folder: Path) -> None:
    if folder.exists() and any(path.name != "lost+found" for path in folder.iterdir()):
        raise InputError(
            f"{folder} is not empty, and a restore never overwrites. Name a new folder with --workspace."
        )


def _manifest_of(archive: zipfile.ZipFile, space: Workspace) -> Manifest:
    if not {MANIFEST, space.database_file.name} <= set(archive.namelist()):
        raise InputError(f'{archive.filename} is not a backup. Give a file that "secondear backup" wrote.')
    with archive.open(MANIFEST) as file:
        manifest = Manifest.model_validate_json(file.read(_LARGEST_MANIFEST_BYTES))
    if manifest.format > FORMAT:
        raise InputError(f"{archive.filename} was written by a newer secondear; upgrade to restore it")
    return manifest


def _checked_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    for member in archive.infolist():
        name = PureWindowsPath(member.filename)  # which knows both kinds of slash
        if name.anchor or ".." in name.parts or stat.S_ISLNK(member.external_attr >> 16):
            raise InputError(
                f'{archive.filename} holds "{member.filename[:100]}", which would lead out of the '
                "workspace's folder. Nothing was restored. Use a backup that nobody has altered."
            )
    return [member for member in archive.infolist() if member.filename != MANIFEST and not member.is_dir()]


def _install(unpacked: Path, space: Workspace, manifest: Manifest) -> int:
    """Moves the unpacked backup into place, and returns its number of conversations."""
    snapshot = unpacked / space.database_file.name
    with closing(Database(snapshot)) as database:
        with database.writing() as db:
            count = conversations.count(db)
            if manifest.folders != [str(space.folder)]:
                snapshots.relocate(db, partial(_moved, manifest.folders, space.folder))
        if space.database_url:
            _copy_to_server(database, space.database_url)
    if space.database_url:
        snapshot.unlink()
    for path in list(unpacked.iterdir()):
        path.rename(space.folder / path.name)
    return count


def _copy_to_server(snapshot: Database, url: str) -> None:
    with closing(Database(url)) as server, snapshot.reading() as source, server.writing() as target:
        if any(copying.row_counts(target).values()):
            raise InputError(
                f"{server.name} already holds a workspace, and a restore never overwrites. Set "
                "SECONDEAR_DATABASE_URL to an empty database, or unset it to restore to SQLite."
            )
        copying.copy(source, target, lambda _: None)


def _moved(old_folders: Sequence[str], folder: Path, uri: str) -> str:
    scheme = "zipped://" if uri.startswith("zipped://") else ""
    path = uri.removeprefix(scheme)
    for old in old_folders:
        if path.startswith(f"{old}/"):
            return f"{scheme}{folder / path[len(old) + 1 :]}"
        if path.startswith(f"{old}\\"):
            return f"{scheme}{folder / PureWindowsPath(path[len(old) + 1 :]).as_posix()}"
    return uri


def _settings_notes(space: Workspace, manifest: Manifest) -> list[str]:
    file = space.folder / SETTINGS_FILE
    text = file.read_text("utf-8", "replace") if file.is_file() else ""
    named = [old for old in manifest.folders if f"{old}/" in text and old != str(space.folder)]
    return [f"{file} names the old folder, {old}. Change that to {space.folder}." for old in named]
