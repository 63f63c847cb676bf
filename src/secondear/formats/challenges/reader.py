"""Reading a set a conversation at a time, from files or from the hub."""

import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from secondear.formats.challenges.rows import LARGEST_SOUND_BYTES, challenge_of
from secondear.formats.json_records import json_records
from secondear.formats.json_text import storable
from secondear.records.challenge import Challenge
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.uri import is_url, open_uri

SAMPLE = Path(__file__).parents[2] / "challenges" / "sample.jsonl"
_HUB_NAME = re.compile(r"[\w-][\w.-]*/[\w.-]+")
_ENDINGS = (".parquet", ".jsonl", ".json", ".gz")
_ROWS_AT_ONCE = 2
_BUFFER_BYTES = 1 << 20

log = logging.getLogger(__name__)


class ChallengeSet:
    def __init__(self, source: str) -> None:
        self.source = source
        self._open: Callable[[str], BinaryIO] = open_uri
        path = SAMPLE if source == "sample" and not Path(source).exists() else Path(source)
        self.name = path.name.split(".")[0]
        if path.is_dir():
            self._files: Sequence[str] = sorted(
                str(file) for file in path.rglob("[!.]*") if file.suffix in _ENDINGS
            )
        elif path.exists() or is_url(source):
            self._files = [source if is_url(source) else str(path)]
        elif _HUB_NAME.fullmatch(source) and not source.endswith(_ENDINGS) and not path.parent.is_dir():
            self._files, self._open = _on_the_hub(source)
        else:
            raise InputError(
                f'{source} is not there; give a Parquet or JSON Lines file, "sample", or a hub name such '
                "as ScaleAI/audiomc"
            )
        if not self._files:
            raise InputError(f"{source} holds no Parquet or JSON Lines file")

    def read(self, with_audio: bool) -> Iterator[Challenge | Failure]:
        seen = set()
        for file in self._files:
            for place, row in self._rows(file, with_audio):
                try:
                    if isinstance(row, InputError):
                        raise row
                    challenge = challenge_of(row, place, partial(_beside, file) if with_audio else None)
                    if challenge.id in seen:
                        raise InputError(
                            f'{place}: the id "{challenge.id}" came before; give each conversation its own'
                        )
                    seen.add(challenge.id)
                    yield challenge
                except InputError as error:
                    yield Failure(source=self.source, error=str(error))

    def _rows(self, uri: str, with_audio: bool) -> Iterator[tuple[str, Any]]:
        import pyarrow
        from pyarrow import parquet

        try:
            with self._open(uri) as file:
                if file.read(4) != b"PAR1":
                    yield from ((place, row) for _, place, row in json_records(uri))
                    return
                table = parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
                number = 0
                columns = [
                    name for name in table.schema_arrow.names if with_audio or not name.endswith("_audio")
                ]
                for group in range(table.num_row_groups):
                    for batch in table.iter_batches(_ROWS_AT_ONCE, [group], columns, use_threads=False):
                        for row in batch.to_pylist():
                            number += 1
                            yield f"{uri}, row {number}", storable(row)
        except (OSError, ValueError, OverflowError, pyarrow.ArrowException) as error:
            raise InputError(
                f"{uri} cannot be read ({getattr(error, 'strerror', None) or error}); fetch it again"
            ) from error


def _beside(set_file: str, name: str) -> bytes:
    """Reads a file in the set's folder. Others are refused, so a set cannot have them sent to a provider."""
    folder = Path(set_file).resolve().parent
    if is_url(set_file) or not (path := (folder / name).resolve()).is_relative_to(folder):
        raise ValueError(f'"{name}" lies outside the folder of the set')
    with path.open("rb") as file:
        return file.read(min(path.stat().st_size, LARGEST_SOUND_BYTES + 1))


def _on_the_hub(name: str) -> tuple[list[str], Callable[[str], BinaryIO]]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import HfFileSystem

    log.warning('Reading the data set "%s" from the Hugging Face hub.', name)
    try:
        hub: Any = HfFileSystem(endpoint=os.environ.get("HF_ENDPOINT"))
        files = sorted(file for file in hub.find(f"datasets/{name}") if file.endswith(".parquet"))
    except Exception as error:  # the hub's client raises many kinds
        raise InputError(
            f"{name} is no file here, and the hub did not give it ({str(error).splitlines()[0][:200]})"
        ) from error
    return files, partial(hub.open, block_size=_BUFFER_BYTES)
