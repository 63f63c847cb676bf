"""A place where a file lies: a local path, or an fsspec URL."""

import hashlib
from pathlib import Path
from typing import BinaryIO, cast
from urllib.parse import urlsplit, urlunsplit


def is_url(uri: str) -> bool:
    return "://" in uri


def open_uri(uri: str) -> BinaryIO:
    if not is_url(uri):
        return Path(uri).open("rb")
    import fsspec

    filesystem, path = fsspec.core.url_to_fs(uri)
    return cast(BinaryIO, filesystem.open(path, "rb"))


def content_hash(uri: str) -> str:
    digest = hashlib.sha256()
    with open_uri(uri) as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def without_credentials(url: str) -> str:
    """Keys hide before the host and in the query."""
    parts = urlsplit(url)
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""))
