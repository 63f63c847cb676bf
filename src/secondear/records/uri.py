"""A place where a file lies: a local path, an fsspec URL, or a place in a zip."""

import hashlib
import io
import os
import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO
from urllib.parse import urlsplit, urlunsplit

_BLOCK_BYTES = 16 << 20
_IN_ZIP = re.compile(r"zipped://(.+?\.zip)!/(.+)", re.IGNORECASE | re.DOTALL)


def is_url(uri: str) -> bool:
    return "://" in uri


def uri_in_zip(archive: str, name: str) -> str:
    return f"zipped://{archive}!/{name}"


@lru_cache(maxsize=2)
def _local_zip(path: str, _version: object) -> zipfile.ZipFile:
    """Keeps a zip open, since reading its list of files again for each of them would take quadratic time."""
    return zipfile.ZipFile(path)


def _open_in_zip(uri: str, name: str) -> BinaryIO:
    with as_os_errors():
        if is_url(uri):
            archive = zipfile.ZipFile(open_uri(uri))
        else:
            status = Path(uri).stat()
            archive = _local_zip(uri, (os.getpid(), status.st_ino, status.st_mtime_ns, status.st_size))
        return io.BufferedReader(_Remote(archive.open(name)))


def open_uri(uri: str) -> BinaryIO:
    if not is_url(uri):
        return Path(uri).open("rb")
    if in_zip := _IN_ZIP.fullmatch(uri):
        return _open_in_zip(in_zip[1], in_zip[2])
    import fsspec

    with as_os_errors():
        filesystem, path = fsspec.core.url_to_fs(uri)
        if uri.startswith("memory://"):  # whose readers would all share one position in the file
            return io.BytesIO(filesystem.cat_file(path))
        return io.BufferedReader(_Remote(filesystem.open(path, "rb", block_size=_BLOCK_BYTES)))


@contextmanager
def open_whole(uri: str) -> Iterator[BinaryIO]:
    """A remote file is fetched first, since a decoder would take a lost connection for the end of it."""
    with open_uri(uri) as file:
        if not is_url(uri):
            yield file
            return
        with TemporaryFile() as copy:
            shutil.copyfileobj(file, copy, 1 << 20)
            copy.seek(0)
            yield copy


@contextmanager
def as_os_errors() -> Iterator[None]:
    """Each file system's client has errors of its own, such as for a missing key or a lost connection."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise OSError(str(error) or type(error).__name__) from error


class _Remote(io.RawIOBase):
    def __init__(self, file: Any) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        with as_os_errors():
            self._file.seek(offset, whence)
        return self.tell()

    def tell(self) -> int:
        return int(self._file.tell())

    def readinto(self, buffer: Any) -> int:
        with as_os_errors():
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()


def content_hash(uri: str) -> str:
    with open_uri(uri) as file:
        return hash_of_file(file)


def hash_of_file(file: BinaryIO) -> str:
    digest = hashlib.sha256()
    file.seek(0)
    while block := file.read(1 << 20):
        digest.update(block)
    return digest.hexdigest()


def without_credentials(url: str) -> str:
    """Returns the URL without its user, password and query, where keys may be."""
    parts = urlsplit(url)
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""))
