"""The sets of challenges that a workspace keeps, and their export."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from secondear.formats.challenges.reader import ChallengeSet
from secondear.formats.challenges.writer import append, write_set
from secondear.records.challenge import Challenge
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.workspace import PathLike, Workspace

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


def set_file(space: Workspace, name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise InputError(f'"{name[:80]}" cannot name a set; use letters, digits, - and _')
    return space.folder / "challenges" / f"{name}.jsonl"


def open_set(space: Workspace, source: str) -> ChallengeSet:
    is_kept = _NAME.fullmatch(source) and not Path(source).is_file() and set_file(space, source).exists()
    return ChallengeSet(str(set_file(space, source)) if is_kept else source)


def kept_sets(space: Workspace) -> dict[str, list[Challenge]]:
    """Returns the workspace's sets by name, without their audio."""
    files = sorted((space.folder / "challenges").glob("*.jsonl"))
    return {file.stem: challenges_in(file) for file in files if _NAME.fullmatch(file.stem)}


def challenges_in(file: Path) -> list[Challenge]:
    rows = ChallengeSet(str(file)).read(with_audio=False) if file.exists() else ()
    return [row for row in rows if isinstance(row, Challenge)]


def has_audio(source: ChallengeSet) -> bool:
    for row in source.read(with_audio=True):
        if isinstance(row, Challenge) and any(turn.audio for turn in row.turns):
            return True
    return False


def add_to(file: Path, challenge: Challenge) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        append(challenge, file, file.parent)
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}") from error


def export_challenge(set: PathLike, out: PathLike, *, workspace: PathLike | None = None) -> int:
    """Writes a set in the columns of Audio MultiChallenge, and returns how many conversations it holds."""
    source = open_set(Workspace(workspace), os.fspath(set))

    def read() -> Iterator[Challenge]:
        for row in source.read(with_audio=True):
            if isinstance(row, Failure):
                raise InputError(row.error)
            yield row

    return write_set(read, Path(out))
