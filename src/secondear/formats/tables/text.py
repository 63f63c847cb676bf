"""Decodes a file's bytes as text."""

import codecs
import re

from secondear.records.errors import InputError

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # Starts with the UTF-16 mark, so it comes first.
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# What other encodings look like when read as Windows-1252, and Western European text does not.
_NOT_WESTERN = re.compile(
    r"""
      \ufffd
    | [\u00c0-\u00ff]{4}                                     # Cyrillic, Greek, Hebrew, Arabic
    | [\u00c2\u00c3][\u00a0-\u00bf] | \u00e2\u20ac           # UTF-8
    | [a-z][\u0160\u017d\u0178\u0152] | [A-Z][\u0160\u017d\u0178\u0152][a-z]   # Mac Roman
    | [\u0192\u02c6\u02dc\u2021\u00a4\u00a6\u00a8\u00af\u00b8\u00b9\u201a][^\W\d]   # DOS, East Asian
    | [^\W\d][\u00a3\u00a5\u00b1\u00b3\u00bf\u201e\u201d\u2020][^\W\d]              # Central European
    """,
    re.VERBOSE,
)
_OTHER_CODE_PAGES = ("cp1252", "cp1250", "cp1251", "cp932", "gbk", "mac-roman", "cp850")


def decode_text(data: bytes, source: str, encoding: str | None = None) -> str:
    """Decode by the byte-order mark, else by `encoding`, else as UTF-16, UTF-8 or Windows-1252."""
    marked = next((name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)
    known = marked or encoding or _unmarked_utf16(data)
    try:
        return data.decode(known or "utf-8").lstrip("\ufeff")
    except UnicodeDecodeError as error:
        if known is None:
            return _decode_western(data, source)
        line = data[: error.start].count(b"\n") + 1
        raise InputError(
            f"{source}, line {line}: the text is not valid {known}. "
            "Save the file as UTF-8, or name its encoding with --encoding."
        ) from None
    except (LookupError, ValueError):
        raise InputError(
            f'{source}: "{known}" is not a text encoding. Give --encoding one such as utf-8 or cp1250.'
        ) from None


def unix_lines(text: str) -> str:
    # Python's csv module doubles the CR on Windows unless it is told not to.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def without_code_fence(text: str) -> str:
    """Blank the Markdown fence around text that was copied from a chat. Lines keep their numbers."""
    opening = re.match(r"(\s*)```\w* *(?=\n)", text)
    return opening[1] + text[opening.end() :].rstrip().removesuffix("```") if opening else text


def _unmarked_utf16(data: bytes) -> str | None:
    head = data[:4096]
    even = head[0::2].count(0)
    odd = head[1::2].count(0)
    if max(even, odd) <= max(len(head) // 16, 4 * min(even, odd)):
        return None
    return "utf-16-be" if even > odd else "utf-16-le"


def _decode_western(data: bytes, source: str) -> str:
    if b"\0" in data:
        raise InputError(f"{source}: this is not a text file. Save it as UTF-8, or pass --encoding.")
    text = data.decode("cp1252", errors="replace")
    odd = _NOT_WESTERN.search(text)
    if odd is None:
        return text
    sample = data[max(odd.start() - 8, 0) : odd.end() + 8]
    readings = ", ".join(f"{name} {sample.decode(name, errors='replace')!r}" for name in _OTHER_CODE_PAGES)
    line = text.count("\n", 0, odd.start()) + 1
    raise InputError(
        f"{source}, line {line}: the file is not all UTF-8, and its encoding is unclear. "
        f"Save it as UTF-8, or pass --encoding with the one that reads right: {readings}."
    )
