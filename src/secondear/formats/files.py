"""The files that a SOURCE stands for, and what kind each is."""

import glob
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal, TypeAlias

from secondear.formats.archives import files_in_zip
from secondear.records.errors import InputError
from secondear.records.uri import as_os_errors, is_url, open_uri

Kind: TypeAlias = Literal["audio", "json", "table", "other"]

_AUDIO_SUFFIXES = {
    *("wav", "flac", "mp3", "opus", "ogg", "oga", "m4a", "mp4", "aac", "webm", "mka"),
    *("aif", "aiff", "amr", "au", "caf", "gsm", "w64", "wma"),
    *("ulaw", "alaw", "pcm", "raw"),  # headerless: they fail with a message rather than go unnoticed
}
_AUDIO_MAGIC = (
    b"RIFX",
    b"RF64",
    b"fLaC",
    b"OggS",
    b"ID3",
    b".snd",
    b"#!AMR",
    b"\x1aE\xdf\xa3",
    b"caff",
    b"NIST",
)
_MP3_FRAMES = (b"\xff\xfb", b"\xff\xf3", b"\xff\xe3")
_TABLE_SUFFIXES = {"csv", "tsv", "xlsx", "xls", "ods", "parquet"}
_JSON_SUFFIXES = {"json", "jsonl", "ndjson"}
# Leftovers of operating systems and office programs.
_JUNK_PREFIXES = (".", "~$", "__MACOSX", "__pycache__")

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, slots=True)
class File:
    uri: str
    kind: Kind
    named: bool  # by the user, rather than met in a folder

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.uri if is_url(self.uri) else Path(self.uri).as_posix())


def find_files(sources: Sequence[str]) -> list[File]:
    """Lists every file once, in order. Local paths are made absolute."""
    is_named: dict[str, bool] = {}
    for source in sources:
        for uri, named in _with_zips_opened(_remote(source) if is_url(source) else _local(source)):
            is_named[uri] = named or is_named.get(uri, False)
    return [File(uri=uri, kind=_kind(uri), named=named) for uri, named in is_named.items()]


def _with_zips_opened(files: Iterator[tuple[str, bool]]) -> Iterator[tuple[str, bool]]:
    """A zip stands for its files, as a folder does."""
    for uri, named in files:
        if not uri.lower().endswith(".zip"):
            yield uri, named
            continue
        try:
            yield from ((member, False) for member in files_in_zip(uri, _JUNK_PREFIXES))
        except InputError as error:
            if named:
                raise
            log.warning("Left out a zip: %s.", error)


def _local(source: str) -> Iterator[tuple[str, bool]]:
    path = Path(os.path.abspath(Path(source).expanduser()))  # noqa: PTH100 - a link keeps its own name
    if not source or not os.path.lexists(path):
        # Windows shells leave patterns to the program.
        matches = sorted(glob.glob(source))  # noqa: PTH207
        if not matches:
            raise InputError(f"{source}: there is no such file or folder; check the path")
        for match in matches:
            yield from _local(match)
    elif not path.is_dir():
        yield str(path), True
    else:
        seen = set()
        for folder, folders, names in os.walk(path, followlinks=True, onerror=_unreadable):
            seen.add(os.path.realpath(folder))
            visible = (name for name in folders if not name.startswith(_JUNK_PREFIXES))
            folders[:] = sorted(name for name in visible if os.path.realpath(Path(folder, name)) not in seen)
            files = (Path(folder, name) for name in sorted(names) if not name.startswith(_JUNK_PREFIXES))
            yield from ((str(file), False) for file in files if file.is_file() or not file.exists())


def _unreadable(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}; check the folder's permissions")


def _remote(url: str) -> Iterator[tuple[str, bool]]:
    if url.startswith("zipped://"):  # listed before
        yield url, False
        return
    import fsspec

    try:
        with as_os_errors():
            filesystem, root = fsspec.core.url_to_fs(url)
            filesystem.invalidate_cache()  # files may have come since it was last listed
            is_folder = filesystem.isdir(root)
            if is_folder:
                paths = sorted(filesystem.find(root))
            else:
                filesystem.info(root)  # raises if there is no such file
                paths = [root]
            filesystem.invalidate_cache()  # the cache would keep a kilobyte for each file
    except FileNotFoundError as error:
        raise InputError(f"{url}: there is no such file or folder; check the address") from error
    except OSError as error:
        lacks_s3 = isinstance(error.__cause__, ImportError) and url.startswith("s3")
        fix = "pip install 'secondear[s3]'" if lacks_s3 else "check the address and the credentials"
        raise InputError(f"{url} cannot be read ({error}); {fix}") from error
    for path in paths:
        if not any(part.startswith(_JUNK_PREFIXES) for part in path[len(root) :].split("/")):
            yield (url.rstrip("/") + path[len(root.rstrip("/")) :] if is_folder else url), not is_folder


def is_audio_name(name: str) -> bool:
    return name.rpartition(".")[2].lower() in _AUDIO_SUFFIXES and not name.startswith(_JUNK_PREFIXES)


def _kind(uri: str) -> Kind:
    suffix = uri.rpartition(".")[2].lower()
    if suffix in _AUDIO_SUFFIXES:
        return "audio"
    if suffix in _JSON_SUFFIXES:
        return "json"
    if suffix in _TABLE_SUFFIXES:
        return "table"
    try:
        with open_uri(uri) as file:
            head = file.read(12)
    except OSError:
        return "other"
    is_audio = head.startswith(_AUDIO_MAGIC + _MP3_FRAMES) or head[8:] in (b"WAVE", b"AIFF", b"AIFC", b"M4A ")
    return "audio" if is_audio else "other"
