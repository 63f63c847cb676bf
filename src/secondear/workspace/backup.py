"""Backing a workspace up to one zip: its database as an SQLite file, its own files, and a manifest."""

import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from secondear.formats.drafts import drafted
from secondear.formats.files import is_audio_name
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, Progress, quietly
from secondear.records.result import Result
from secondear.store import conversations, snapshots
from secondear.store.database import Database
from secondear.workspace.workspace import SETTINGS_FILE, PathLike, Workspace

MANIFEST = "secondear-backup.json"
FORMAT = 1
_CACHES = ("playable", "report.html")  # these are made again when needed


class Manifest(BaseModel):
    format: int
    made_at: datetime
    folders: list[str]  # the workspace's path, in each spelling that its records may use


@dataclass(frozen=True, kw_only=True)
class BackupResult(Result):
    file: Path
    workspace: Path
    conversations: int
    files: int  # beside the database
    size_bytes: int
    made_at: datetime
    warnings: list[str]


def backup(
    file: PathLike, *, workspace: PathLike | None = None, on_progress: OnProgress = quietly
) -> BackupResult:
    """Writes the workspace to one file, which may replace only an earlier backup. The server may run."""
    space = Workspace(workspace)
    path = Path(file).expanduser().absolute()
    space.require_database()
    if path.resolve().is_relative_to(space.folder.resolve()):
        raise InputError(
            f"{path} lies inside the workspace, and would be lost with it. Choose another place."
        )
    if path.exists() and not _is_backup(path):
        raise InputError(f"{path} exists and is not a backup. Choose another name.")
    spellings = [str(space.folder), os.path.normpath(space.folder), str(space.folder.resolve())]
    manifest = Manifest(format=FORMAT, made_at=datetime.now(UTC), folders=list(dict.fromkeys(spellings)))
    with drafted(path.resolve()) as draft:
        # The database goes first: a recording is on disk before any row names it.
        snapshot = draft.with_name(space.database_file.name)
        snapshots.write_snapshot(space.database, snapshot)
        with closing(Database(snapshot)) as copy, copy.reading() as db:
            count = conversations.count(db)
            recordings = list(snapshots.recording_uris(db))
        draft.touch(mode=0o600)  # it holds calls
        with zipfile.ZipFile(
            draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as out:
            out.writestr(MANIFEST, manifest.model_dump_json())
            out.write(snapshot, snapshot.name)
            saved = _add_files(out, _own_files(space), on_progress)
    return BackupResult(
        file=path,
        workspace=space.folder,
        conversations=count,
        files=len(saved),
        size_bytes=path.stat().st_size,
        made_at=manifest.made_at,
        warnings=_left_out(space, recordings, saved),
    )


def _is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def _own_files(space: Workspace) -> dict[str, Path]:
    """Returns the files to save, by their names in the archive."""
    files = {}
    for path in _files_under(space.folder, frozenset()):
        name = path.relative_to(space.folder).as_posix()
        is_needless = name.partition("/")[0] in (*_CACHES, MANIFEST) or name.endswith(".part")
        if not (is_needless or name.startswith(space.database_file.name)):
            files[name] = path
    if Path(SETTINGS_FILE).is_file():  # the current folder's settings apply where the workspace has none
        files.setdefault(SETTINGS_FILE, Path(SETTINGS_FILE))
    return files


def _files_under(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Follows links, since recordings may lie on another disk. Hidden files are unfinished drafts."""
    if folder.resolve() in above:
        return
    try:
        paths = sorted(folder.iterdir())
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}. Check its permissions.") from error
    for path in paths:
        if path.name.startswith(".") or path.name == "lost+found":
            continue
        if path.is_dir():
            yield from _files_under(path, above | {folder.resolve()})
        elif path.is_file():
            yield path


def _add_files(archive: zipfile.ZipFile, files: Mapping[str, Path], on_progress: OnProgress) -> set[Path]:
    saved = set()
    for done, (name, path) in enumerate(files.items()):
        on_progress(Progress("Saving", done, len(files)))
        is_sound = is_audio_name(path.name) or path.suffix == ".audio"  # which hardly shrinks
        try:
            archive.write(path, name, zipfile.ZIP_STORED if is_sound else None)
        except FileNotFoundError:
            continue  # the server has just deleted it; if a conversation needs it, that is reported
        except PermissionError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from error
        saved.add(path.resolve())
    return saved


def _left_out(space: Workspace, recordings: list[set[str]], saved: set[Path]) -> list[str]:
    warnings = []
    unsaved = []
    for uris in recordings:
        if lacking := [uri for uri in uris if Path(uri).resolve() not in saved]:
            unsaved.append(lacking)
    if unsaved:
        warnings.append(
            f"The recordings of {len(unsaved):,} of the conversations are not in the workspace's folder, so "
            f"they are not in the backup. One is {min(unsaved[0])}. Back those up separately."
        )
    for name in ("rules", "separation_model"):
        if (file := getattr(space.settings, name)) and Path(file).resolve() not in saved:
            warnings.append(f'The setting "{name}" names {file}, which is not in the backup. Keep a copy.')
    return warnings
