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
    """Parquet holds the audio. Beside JSON Lines it goes into a folder, "audio"."""
    check_set_name(out)
    with drafted(out) as draft:
        draft.touch()
        if out.suffix == ".parquet":
            count = _write_parquet(read, draft)
        else:
            count = sum(append(one, draft, out.parent) for one in read())
    return count


def append(challenge: Challenge, lines: Path, folder: Path) -> int:
    row = _row(challenge)
    for cell in (cell for cell in row.values() if isinstance(cell, dict)):
        (folder / "audio").mkdir(exist_ok=True)
        cell["path"] = f"audio/{cell['path']}"
        (folder / cell["path"]).write_bytes(cell.pop("bytes"))
    with lines.open("ab", buffering=0) as file:  # in one write, as two testers may save at once
        file.write(f"{json.dumps(row)}\n".encode())
    return 1


def _write_parquet(read: Callable[[], Iterable[Challenge]], path: Path) -> int:
    import pyarrow as pa
    from pyarrow import parquet

    turns, greets = _PUBLISHED_TURNS, False
    for one in read():
        turns, greets = max(turns, len(one.caller_turns)), greets or one.turns[0].role == "agent"
    sound = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    ends = ("user_turn_{}_audio", "user_turn_{}_transcript", "assistant_turn_{}_transcript")
    names = [
        "id",
        "axis",
        *["assistant_turn_0_transcript"] * greets,
        *(end.format(k) for k in range(1, turns + 1) for end in ends),
        "rubric",
        "tags",
        "scenario",
        "written_by",
    ]
    schema, count = (
        pa.schema([(name, sound if name.endswith("_audio") else pa.string()) for name in names]),
        0,
    )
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
    ours = {
        "tags": None if challenge.tags is None else json.dumps(challenge.tags),
        "scenario": challenge.scenario,
        "written_by": challenge.written_by,
    }
    return (
        row
        | {"rubric": json.dumps(challenge.criteria)}
        | {name: value for name, value in ours.items() if value}
    )
