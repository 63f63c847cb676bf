"""A signed request, and the steps that the vendors' signature checks share."""

import hmac
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl

_MOST_FIELDS = 1000


@dataclass(frozen=True, kw_only=True)
class Signed:
    url: str  # as the sender had it
    headers: Mapping[str, str]  # by lower-case name
    body: bytes

    @property
    def is_form(self) -> bool:
        return "x-www-form-urlencoded" in self.headers.get("content-type", "")

    @property
    def form(self) -> list[tuple[str, str]]:
        text = self.body.decode(errors="replace")
        if not self.is_form or text.count("&") >= _MOST_FIELDS:
            return []
        return parse_qsl(text, keep_blank_values=True)


def header_parts(header: str) -> dict[str, str]:
    """Splits a header such as "t=1,v0=ab" into its names and values."""
    pairs = (part.partition("=") for part in header.split(","))
    return {name.strip(): value for name, _, value in pairs}


def is_recent(stamp: str, within_s: float) -> bool:
    """The stamp is the time since 1970, in seconds or in milliseconds."""
    if not re.fullmatch(r"[0-9]{10}|[0-9]{13}", stamp):
        return False
    return abs(time.time() - int(stamp[:10])) <= within_s


def hmac_sha256(secret: str, message: bytes) -> str:
    return hmac.digest(secret.encode(), message, "sha256").hex()


def is_same(given: str, wanted: str) -> bool:
    """Compares in constant time."""
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode(errors="replace"))
