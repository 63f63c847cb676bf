"""Decodes a file's bytes as text."""

import codecs
import logging
import re
from contextlib import suppress
from functools import lru_cache

from secondear.records.errors import InputError

# Among more code pages than one, a short Western file is often taken for another.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)

log = logging.getLogger(__name__)


def decode_text(data: bytes, source: str, encoding: str | None = None) -> str:
    """Decodes as `encoding`, unless the file states its own. With neither, chardet tells the encoding."""
    if not encoding and b"\0" not in data:  # UTF-16 and UTF-32 have NULs
        with suppress(UnicodeDecodeError):
            return data.decode().lstrip("\ufeff")
    import chardet  # most texts are UTF-8, and are spared its import

    if not encoding or data.startswith(_BYTE_ORDER_MARKS):
        detected = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
        encoding = detected["encoding"] or "utf-8"
        if encoding.lower() in ("windows-1252", "cp1252") and not data.isascii():
            _warn_of_code_page(source.partition(", line ")[0])
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise InputError(
            f"{source}, line {line}: this is not a text in {encoding}. "
            "Save the file as UTF-8, or name its encoding with --encoding."
        ) from None
    except (LookupError, ValueError):
        raise InputError(
            f'{source}: "{encoding}" is not a text encoding. Give --encoding one such as utf-8 or cp1250.'
        ) from None


@lru_cache(maxsize=1024)  # once for a file, however often it is read
def _warn_of_code_page(source: str) -> None:
    log.warning(
        "%s is not UTF-8, so it was read as Windows-1252. If its letters look wrong, save it as UTF-8, "
        "or pass --encoding with a name such as cp1250 or cp1251.",
        source,
    )


def unix_lines(text: str) -> str:
    # Python's csv module doubles the CR on Windows unless it is told not to.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def without_code_fence(text: str) -> str:
    """Blank the Markdown fence around text that was copied from a chat. Lines keep their numbers."""
    opening = re.match(r"(\s*)```\w* *(?=\n)", text)
    return opening[1] + text[opening.end() :].rstrip().removesuffix("```") if opening else text
