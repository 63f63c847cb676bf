"""Writing a set in the published columns."""

import hashlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from secondear.formats.challenges.rows import numbered
from secondear.formats.drafts import drafted
from secondear.records.challenge import Challenge
from secondear.records.errors import InputError

_PUBLISHED_TURNS = 8
_SUFFIXES = {b"RIFF": ".wav", b"OggS": ".ogg", b"fLaC": ".flac"}


def check_set_name(out: Path) -> None:
    if out.suffix not in (".jsonl", ".parquet"):
        raise InputError(f"{out}: end the name in .parquet or .jsonl")


def write_set(read: Callable[[], Iterable[Challenge]], out: Path) -> int:
    """Writes a set and returns its size. Audio goes inside Parquet, or into "audio" beside JSON Lines."""
    check_set_name(out)
    with drafted(out) as draft:
        draft.touch()
        if out.suffix == ".parquet":
            return _write_parquet(read, draft)
        count = 0
        for challenge in read():
            append(challenge, draft, out.parent)
            count += 1
        return count


def append(challenge: Challenge, lines: Path, folder: Path) -> None:
    """Adds a challenge to a file of JSON Lines, and its recordings to "audio" in `folder`."""
    row = _row(challenge)
    sounds = [cell for cell in row.values() if isinstance(cell, dict)]
    for cell in sounds:
        (folder / "audio").mkdir(exist_ok=True)
        cell["path"] = f"audio/{cell['path']}"
        (folder / cell["path"]).write_bytes(cell.pop("bytes"))
    with lines.open("ab", buffering=0) as file:  # in one write, as two testers may save at once
        file.write(f"{json.dumps(row)}\n".encode())


def _write_parquet(read: Callable[[], Iterable[Challenge]], path: Path) -> int:
    import pyarrow as pa
    from pyarrow import parquet

    most_turns = _PUBLISHED_TURNS
    agent_starts = False
    has_instructions = False
    for challenge in read():
        if challenge.instructions:
            has_instructions = True
        most_turns = max(most_turns, len(challenge.caller_turns))
        if challenge.turns[0].role == "agent":
            agent_starts = True
    names = ["id", "axis"]
    if agent_starts:
        names.append("assistant_turn_0_transcript")
    for turn in range(1, most_turns + 1):
        names += [
            f"user_turn_{turn}_audio",
            f"user_turn_{turn}_transcript",
            f"assistant_turn_{turn}_transcript",
        ]
    names += ["rubric", "tags", "scenario", "written_by"]
    if has_instructions:
        names.append("instructions")
    sound = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    schema = pa.schema([(name, sound if name.endswith("_audio") else pa.string()) for name in names])
    count = 0
    with parquet.ParquetWriter(path, schema) as writer:
        for challenge in read():
            writer.write_table(pa.Table.from_pylist([_row(challenge)], schema))
            count += 1
    return count


def _row(challenge: Challenge) -> dict[str, Any]:
    row: dict[str, Any] = {"id": challenge.id, "axis": challenge.axis}
    for column, turn in numbered(challenge):
        earlier = row.get(f"{column}_transcript")  # two replies in a row share a column
        row[f"{column}_transcript"] = f"{earlier}\n{turn.text}" if earlier else turn.text
        if turn.audio:
            name = hashlib.sha256(turn.audio).hexdigest()[:16] + _SUFFIXES.get(turn.audio[:4], ".audio")
            row[f"{column}_audio"] = {"bytes": turn.audio, "path": name}
    optional = {
        "tags": None if challenge.tags is None else json.dumps(challenge.tags),
        "scenario": challenge.scenario,
        "written_by": challenge.written_by,
        "instructions": challenge.instructions,
    }
    return (
        row
        | {"rubric": json.dumps(challenge.criteria)}
        | {name: value for name, value in optional.items() if value}
    )
