"""How each vendor signs a request."""

import base64
import hashlib
import hmac
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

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
        return (
            parse_qsl(text, keep_blank_values=True) if self.is_form and text.count("&") < _MOST_FIELDS else []
        )


def twilio_signature(secret: str, url: str, form: Iterable[tuple[str, str]] = ()) -> str:
    signed = url + "".join(name + value for name, value in sorted(set(form)))
    return base64.b64encode(hmac.digest(secret.encode(), signed.encode(), "sha1")).decode()


def by_twilio(secret: str, request: Signed) -> bool:
    try:
        parts = urlsplit(request.url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return False
    stated_hash = dict(parse_qsl(parts.query)).get("bodySHA256", "")
    if request.body and not request.form and not _same(stated_hash, hashlib.sha256(request.body).hexdigest()):
        return False
    host = re.sub(r":\d+$", "", parts.netloc)
    hosts = (host, f"{host}:{port}")
    given = request.headers.get("x-twilio-signature", "")
    return any(
        _same(given, twilio_signature(secret, parts._replace(netloc=one).geturl(), request.form))
        for one in hosts
    )


def by_retell(secret: str, request: Signed) -> bool:
    parts = _parts(request.headers.get("x-retell-signature", ""))
    stamp = parts.get("v", "")
    return _is_recent(stamp, 300) and _same(
        parts.get("d", ""), _sha256(secret, request.body + stamp.encode())
    )


def by_elevenlabs(secret: str, request: Signed) -> bool:
    parts = _parts(request.headers.get("elevenlabs-signature", ""))
    stamp = parts.get("t", "")
    return _is_recent(stamp, 1800) and _same(
        parts.get("v0", ""), _sha256(secret, f"{stamp}.".encode() + request.body)
    )


def by_vapi(secret: str, request: Signed) -> bool:
    """The plain secret in either header, or its HMAC with the default settings."""
    headers = request.headers
    if _same(headers.get("x-vapi-secret", ""), secret) or _same(
        headers.get("authorization", ""), f"Bearer {secret}"
    ):
        return True
    stamp, given = headers.get("x-timestamp", ""), headers.get("x-signature", "").removeprefix("sha256=")
    return _is_recent(stamp, 300) and _same(given, _sha256(secret, f"{stamp}.".encode() + request.body))


def _parts(header: str) -> dict[str, str]:
    return {name.strip(): value for name, _, value in (part.partition("=") for part in header.split(","))}


def _is_recent(stamp: str, within_s: float) -> bool:
    """In seconds or in milliseconds."""
    if not re.fullmatch(r"[0-9]{10}|[0-9]{13}", stamp):
        return False
    return abs(time.time() - int(stamp[:10])) <= within_s


def _sha256(secret: str, message: bytes) -> str:
    return hmac.digest(secret.encode(), message, "sha256").hex()


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode(errors="replace"))
