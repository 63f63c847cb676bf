"""What a provider's refusal means for the next request."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal[
    "misconfigured",  # no request can succeed until the user fixes something
    "exhausted",  # no request can succeed until the quota resets or is raised
    "throttled",
    "unreachable",
    "server",
    "no_schema",  # ask by a tool call instead
    "too_long",  # this request does not fit the model's context
    "rejected",  # only this request was refused
]

_BAD_KEY = re.compile(r"API.key.(not.valid|invalid|expired)", re.IGNORECASE)
# Not "quota" or "billing" alone, which Gemini also says of a limit that lasts a minute.
_EXHAUSTED = re.compile(
    r"PerDay|per day|insufficient.(quota|balance|credit)|credit.balance|credits are depleted"
    r"|all available credits|API usage limit|usage_limit|spend(ing)?.(limit|cap)"
    r"|billing.(error|hard.limit|not.active|disabled)|enable billing|billing to be enabled",
    re.IGNORECASE,
)
_BAD_REGION = re.compile(
    r"location is not supported|unsupported.(country|region|location)|not available in your (country|region)"
    r"|territory not supported|not allowed from unsupported",
    re.IGNORECASE,
)
_NO_AUDIO = re.compile(
    r"audio input is not supported|not support audio|not a multimodal model", re.IGNORECASE
)
_TOO_LONG = re.compile(r"context.(length|size|window)|prompt is too long|input token count", re.IGNORECASE)
_NO_SCHEMA = re.compile(
    r"response_format|text\.format|json.?schema|output_config|JSON mode"
    r"|too many states|grammar is too large|schema is too complex",
    re.IGNORECASE,
)


class Fault(Exception):
    def __init__(self, kind: Kind, message: str, delay_s: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.delay_s = delay_s


class Unanswered(Fault):
    """The reply file has no answer to this prompt yet."""


def http_fault(status: int, headers: Mapping[str, str], body: str) -> Fault:
    match = re.search(r'"message":\s*"((?:[^"\\]|\\.)*)', body)
    message = f"HTTP {status}: {' '.join((match[1] if match else body).split())[:300]}"
    if status in (400, 403, 451) and _BAD_REGION.search(body):
        return Fault(
            "misconfigured",
            f"the provider does not serve this region ({message}); use another region or provider",
        )
    if status == 402 or (status in (400, 403, 429) and is_exhausted(body)):
        return Fault("exhausted", f"the credit or the quota is used up ({message})")
    if status in (401, 403) or _BAD_KEY.search(body):
        return Fault("misconfigured", f"the key was refused ({message}); check it")
    if 300 <= status < 400:
        # Without its query and user, which can hold a key.
        target = re.sub(r"[?#].*|(?<=//)[^/]*@", "", headers.get("location", ""))[:300]
        return Fault(
            "misconfigured",
            f"the server redirects to {target or 'another address'} (HTTP {status}), and no redirect is "
            "followed; correct the base URL, such as OPENAI_BASE_URL",
        )
    if status == 404:
        return Fault("misconfigured", f"the model was not found ({message}); check its name and the address")
    if _NO_AUDIO.search(body):
        return Fault(
            "misconfigured", f"the model takes no audio ({message}); use a rubric that reads the transcript"
        )
    if status in (429, 529):
        return Fault("throttled", message, _delay_s(headers, body))
    if status in (408, 409) or status >= 500:
        return Fault("server", message, _delay_s(headers, body))
    if status == 413 or _TOO_LONG.search(body):
        return Fault("too_long", message)
    return Fault("no_schema" if _NO_SCHEMA.search(body) else "rejected", message)


def is_exhausted(error: str) -> bool:
    """Whether a provider's error says that the credit or a lasting limit is used up."""
    return bool(_EXHAUSTED.search(error))


def _delay_s(headers: Mapping[str, str], body: str) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError, TypeError):
        return (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds()
    match = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', body)
    return float(match[1]) if match else None
