"""Checks of the workspace: its folder, database, recordings, rules and rubrics."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from secondear.features.doctor.findings import Checkup
from secondear.formats.rubric_file import read_rubric
from secondear.formats.rule_file import read_rules
from secondear.records.errors import InputError
from secondear.records.uri import is_url
from secondear.render.numbers import counted
from secondear.store import conversations, health, snapshots
from secondear.store.database import Connection, Database
from secondear.store.schema import REVISION
from secondear.workspace import Workspace

_SAFE_SQLITE = (3, 51, 3)
_LITTLE_SPACE_BYTES = 10**9


def checks(space: Workspace) -> Iterator[Checkup]:
    yield Checkup("settings", "ok", "The settings are valid.")
    yield _folder(space.folder)
    try:
        yield from _database(space)
    except InputError as error:
        yield Checkup("database", "problem", str(error))
    yield sqlite_version(is_used=not (space.database_url or "").startswith("postgres"))
    yield from _rules_and_rubrics(space)


def sqlite_version(is_used: bool) -> Checkup:
    name = f"SQLite {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info >= _SAFE_SQLITE:
        return Checkup("sqlite", "ok", f"{name} is recent enough.")
    if not is_used:
        return Checkup(
            "sqlite", "unused", f"{name} is older than 3.51.3, but this workspace is on PostgreSQL."
        )
    return Checkup(
        "sqlite",
        "warning",
        f"{name} is older than 3.51.3, and has a rare fault that can damage a database with several "
        "writers. For a server, use PostgreSQL or a Python with a newer SQLite.",
    )


def _folder(folder: Path) -> Checkup:
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        return Checkup(
            "workspace", "problem", f"{nearest} is not a writable folder. Choose another --workspace."
        )
    free_bytes = shutil.disk_usage(nearest).free
    if free_bytes < _LITTLE_SPACE_BYTES:
        return Checkup(
            "workspace", "warning", f"{folder} has only {free_bytes / 1e6:.0f} MB free. Make room."
        )
    return Checkup("workspace", "ok", f"{folder} can be written, and has {free_bytes / 1e9:,.0f} GB free.")


def _database(space: Workspace) -> list[Checkup]:
    empty = Checkup("database", "unused", 'There is none yet. "secondear run FOLDER" makes it.')
    if not (space.database_url or os.path.exists(space.database_file)):  # noqa: PTH110 - it never raises
        return [empty]
    database = Database(space.database_url or space.database_file, migrate=False)
    with closing(database), database.reading() as db:
        if damage := health.damage_in(db):
            return [
                Checkup("database", "problem", f"{database.name} is damaged ({damage}). Restore a backup.")
            ]
        revision = health.revision_of(db)
        if revision is None:
            return [empty]
        if revision > REVISION:
            return [Checkup("database", "problem", f"A newer secondear wrote {database.name}. Upgrade.")]
        detail = f"{database.name} holds {counted(conversations.count(db), 'conversation')}."
        if revision < REVISION:
            detail += " The next command brings it up to date, after which older versions cannot open it."
        return [Checkup("database", "ok" if revision == REVISION else "warning", detail), *_recordings(db)]


def _recordings(db: Connection) -> Iterator[Checkup]:
    """Recordings at a URL or in a zip are not looked for, as that could use the network."""
    uris = {uri for call in snapshots.recording_uris(db) for uri in call}
    local = sorted(uri for uri in uris if not is_url(uri))
    missing = [uri for uri in local if not os.path.isfile(uri)]  # noqa: PTH113 - it never raises
    detail = f"Found {len(local) - len(missing):,} of {counted(len(local), 'audio file')}."
    if missing:
        detail += f' {missing[0]} is missing. If the files were moved, give their folder to "secondear run".'
    if len(uris) > len(local):
        detail += f" Another {len(uris) - len(local):,} lie at a URL or in a zip, and were not looked for."
    if uris:
        yield Checkup("recordings", "warning" if missing else "ok", detail)


def _rules_and_rubrics(space: Workspace) -> Iterator[Checkup]:
    folder = space.folder / "rubrics"
    rules = Path(space.settings.rules or folder / "rules.toml")
    if space.settings.rules or os.path.isfile(rules):  # noqa: PTH113
        try:
            yield Checkup("rules", "ok", f"{rules} has {counted(len(read_rules(rules).rules), 'rule')}.")
        except InputError as error:
            yield Checkup("rules", "problem", str(error))
    for file in sorted(folder.glob("*.toml")):
        if file.name != "rules.toml" and file.resolve() != rules.resolve():
            try:
                read_rubric(str(file))
            except InputError as error:
                yield Checkup("rubrics", "warning", str(error))
