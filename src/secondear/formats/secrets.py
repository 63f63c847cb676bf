"""Payloads carry keys and passwords, which must not be stored."""

import re
from functools import lru_cache

from secondear.formats.tables import normal_name

_NAMES = (
    r"secret|password|passwd|(?:api|private|access)_?key|authorization|credentials?|signature|cookie|token"
)
_SECRET_NAME = re.compile(rf"(^|_)({_NAMES})($|_(?!count|usage|limit|reset|change|hint))")
_IN_JSON = re.compile(
    rf'("[\w-]{{0,30}}(?:{_NAMES.replace("_?", "[_-]?")})"\s*:\s*)"(?:[^"\\]|\\.)*+"', re.IGNORECASE
)
_IN_TEXT = re.compile(
    r"\bBearer [\w.~+/=-]{16,}|\bsk-[\w-]{20,}|[?&](?:X-Amz-\w+|Signature|token|key|sig)=[^&\s\"]+|(?<=://)[^/\s:@\"]+:[^/\s@\"]+@"
)


@lru_cache(maxsize=4096)
def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(normal_name(name)))


def without_secrets(text: str) -> str:
    """Removes secrets from text that a machine wrote: tools' arguments and results, and attributes."""
    if not (":" in text or "=" in text or "Bearer " in text or "sk-" in text):
        return text
    return _IN_TEXT.sub("", _IN_JSON.sub(r'\1"[secret]"', text))
