"""Lists the files in a zip. They are read where they lie, so nothing is ever unpacked to a path of theirs."""

import logging
import stat
import zipfile
from pathlib import PureWindowsPath

from secondear.records.errors import InputError
from secondear.records.uri import as_os_errors, open_uri, uri_in_zip

MOST_FILES = 100_000
LARGEST_FILE_BYTES = 4 << 30
# Recordings hardly shrink, and text about tenfold. Small archives may shrink as much as they like.
MOST_GROWTH = 100
SMALL_BYTES = 256 << 20
_ENCRYPTED = 1
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others unpack a block with no limit

log = logging.getLogger(__name__)


def files_in_zip(uri: str, junk_prefixes: tuple[str, ...]) -> list[str]:
    """Returns the address of each file. One that is not safe to read is left out, with a warning."""
    try:
        with as_os_errors(), open_uri(uri) as file, zipfile.ZipFile(file) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            packed_bytes = file.seek(0, 2)
    except OSError as error:
        raise InputError(f"{uri} cannot be read as a zip ({error}); make or download it again") from error
    if len(members) > MOST_FILES:
        raise InputError(f"{uri} holds over {MOST_FILES:,} files; unpack it, and give the folder")
    if sum(member.file_size for member in members) > max(SMALL_BYTES, MOST_GROWTH * packed_bytes):
        raise InputError(
            f"{uri} would unpack to over {MOST_GROWTH} times its size; if you trust it, unpack it yourself"
        )
    names = set()
    refused: dict[str, list[str]] = {}
    for member in members:
        if reason := _why_refused(member):
            refused.setdefault(reason, []).append(member.filename)
        elif not any(part.startswith(junk_prefixes) for part in PureWindowsPath(member.filename).parts):
            names.add(member.filename)
    for reason, left_out in refused.items():
        log.warning(
            "Left out %d of the files in %s, such as %r, because %s.", len(left_out), uri, left_out[0], reason
        )
    return [uri_in_zip(uri, name) for name in sorted(names)]


def _why_refused(member: zipfile.ZipInfo) -> str | None:
    path = PureWindowsPath(member.filename)  # it splits at both kinds of slash
    if path.anchor or ".." in path.parts or stat.S_ISLNK(member.external_attr >> 16):
        return "their paths lead out of the zip"
    if member.flag_bits & _ENCRYPTED:
        return "they need a password; unpack the zip first"
    if member.file_size > LARGEST_FILE_BYTES:
        return f"they are over {LARGEST_FILE_BYTES >> 30} GB; unpack the zip first"
    if member.compress_type not in _BOUNDED_METHODS:
        return "they are compressed in an unusual way; unpack the zip first"
    if path.suffix.lower() == ".zip":
        return "they are zips themselves; unpack the outer one first"
    return None
