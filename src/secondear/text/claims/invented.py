"""Codes and numbers that an agent passes to a tool, though nobody gave them."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Literal

from secondear.records.conversation import ToolCall, Turn
from secondear.text.claims.finding import Finding
from secondear.text.claims.given import Given, squeezed
from secondear.text.mask_labels import MASK_LABEL
from secondear.text.tool_results import ToolUse
from secondear.text.values import values_in
from secondear.text.words import plain, words_in_name

_IDENTIFIERS = re.compile(
    r"ids?|numbers?|num|no|codes?|ref|reference|confirmation|pnr|pin|phone|mobile|zip|postcode|ssn|account|"
    r"order|card|sku|otp|mrn|numero|codigo|telefono|cuenta|pedido|folio|dni"
)
_AMOUNTS = re.compile(r"amount|price|total|cost|fee|monto|importe|precio")
# The agent works these out, chooses them or writes them freely.
_FREE = re.compile(
    r"date|time|timestamp|datetime|dob|birth|year|start|end|limit|offset|page|max|min|timeout|duration|lat|lon|"
    r"lng|latitude|longitude|idempotency|request|nonce|expression|query|summary|reason|notes?|message|thought|"
    r"type|language|locale|currency|country|unit|format|url|email|destination|digits|keys|of|fecha|hora|motivo"
)
_DATE_OR_TIME = re.compile(
    r"\d{4}[-/]\d\d?(?:[-/]\d\d?(?:[T ].*)?)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|(?:19|20)\d\d[01]\d[0-3]\d"
    r"|\d\d?:\d\d.*|\d\d? ?[ap]m",
    re.IGNORECASE,
)
_CODE = re.compile(r"[#+]?[\w.-]{3,64}|\+?[\d(][\d ()-]{5,24}")
_WORDS = re.compile(r"[a-z]{4}|^\d+(?:\.\d+)? ?[A-Za-z]{1,3}$")  # "24_hour_rule" and "256GB" are no codes
_PLACEHOLDER = re.compile(r"unknown|missing|placeholder|pending|tbd|x{3,}|desconocido", re.IGNORECASE)
_PAIR = re.compile(r"""["']?(\w+)["']?\s*[:=]\s*(?:"([^"]*)"|'([^']*)'|([\w.+-]+))""")
_BIRTH = re.compile(r"birth|(?:^|_)dob$|nacimiento", re.IGNORECASE)
_EMAIL = re.compile(
    r"(?:(?:customer|patient|user|caller|contact|guest)_?)?(?:e_?mail(?:_?address)?|correo)", re.I
)
_MOST_TERMS = 25  # from more numbers than this, nearly any sum can be made
_LEAST_UNNAMED_CHARACTERS = 5


def invented_arguments(
    turns: Sequence[Turn], uses: Sequence[ToolUse], known: Iterable[str] = (), language: str | None = None
) -> Iterator[Finding]:
    """Yields each invented value once. `known` is what the platform may have put in the prompt."""
    given = Given(language)
    given.add(" , ".join(known), is_spoken=False)
    # What follows a call whose result is not logged may have come from that result.
    unanswered = [use.turn for use in uses if use.result_turn is None]
    last_call = uses[-1].turn if uses else -1
    last = min(unanswered, default=last_call)
    masks: set[str] = set()
    checked: set[str] = set()
    failed = {(use.turn, use.call) for use in uses if use.succeeded is False}
    for number, turn in enumerate(turns[: last + 1]):
        if turn.role != "agent":
            for text in filter(None, (turn.text, turn.said)):
                given.add(text, is_spoken=turn.role not in ("tool", "system"))
                masks.update(MASK_LABEL.findall(text))
            continue
        for call in turn.tool_calls:
            for key, value in _arguments(call):
                if value in checked:
                    continue
                if not value:
                    # A blank counts only where it stood in for a code, and the call failed.
                    if _role_of(key) == "identifier" and (number, call) in failed:
                        checked.add(value)
                        yield Finding(number, {"tool": call.name, "agent passed": f'{key} = ""'})
                    continue
                is_invented = _is_invented(key, value, given, masks)
                if is_invented is not None:
                    checked.add(value)
                if is_invented:
                    yield Finding(number, {"tool": call.name, "agent passed": f"{key} = {value}"})


def _is_invented(key: str, value: str, given: Given, masks: set[str]) -> bool | None:
    """Returns None for a value that is not checked under this key."""
    if "[masked]" not in masks and _is_new_detail(key, value, given):
        return True
    kind = _kind(key, value)
    if kind is None or _may_be_masked(value, masks):
        return None
    if given.has(value):
        return False
    return kind == "code" or not _is_derived(value, given.numbers())


def _arguments(call: ToolCall) -> list[tuple[str, str]]:
    """Returns each plain value with its nearest key."""
    try:
        waiting = [("argument", json.loads(call.arguments))]
    except (ValueError, RecursionError):  # such as Python's notation, or JSON with a masked number
        return [(key, "".join(value)) for key, *value in _PAIR.findall(call.arguments[:2000])]
    pairs = []
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, dict):
            waiting += reversed(value.items())
        elif isinstance(value, list):
            waiting += [(key, item) for item in reversed(value)]
        elif value is not None and not isinstance(value, bool):
            pairs.append((key, str(value).strip().removesuffix(".0")))
    return pairs


@lru_cache(maxsize=4096)
def _role_of(key: str) -> Literal["identifier", "amount", "free"] | None:
    """What an argument holds, to go by its name. The agent may choose a free one itself."""
    words = words_in_name(key if key.isascii() else plain(key))
    if any(map(_FREE.fullmatch, words)):
        return "free"
    if words and words[-1] != "id" and any(map(_AMOUNTS.fullmatch, words)):
        return "amount"
    return "identifier" if any(map(_IDENTIFIERS.fullmatch, words[-1:] + words[:1])) else None


def _kind(key: str, value: str) -> Literal["code", "amount"] | None:
    """Returns None for a value that is not checked, such as a date, a small count or free text."""
    role = _role_of(key)
    if role == "amount":
        return "amount" if re.fullmatch(r"\d{2,9}(?:\.\d+)?", value) else None
    if role == "free" or not _CODE.fullmatch(value) or _DATE_OR_TIME.fullmatch(value):
        return None
    has_digit = any(map(str.isdigit, value))
    if role == "identifier":
        is_letters = value.isalpha() and value.isupper() and len(value) >= _LEAST_UNNAMED_CHARACTERS
        return "code" if has_digit or is_letters or _PLACEHOLDER.fullmatch(value) else None
    is_code = has_digit and len(value) >= _LEAST_UNNAMED_CHARACTERS and "." not in value
    return "code" if is_code and not _WORDS.search(value) else None


def _is_new_detail(key: str, value: str, given: Given) -> bool:
    """Whether it is a date of birth or an e-mail address that nobody gave. No agent can work those out."""
    if "@" in value:
        return bool(_EMAIL.fullmatch(key)) and not given.has_any_email() and not given.has(value)
    if not _BIRTH.search(key):
        return False
    # Figures such as 03/04/1962 may have the day or the month first.
    readings = values_in(value, "en") + values_in(value, "es")
    dates = [reading for reading in readings if reading.kind == "date"]
    return bool(dates) and not any(map(given.has_date, dates)) and not given.has(value)


def _may_be_masked(value: str, masks: set[str]) -> bool:
    """Whether the value may be one that was given, and masked there. Showing it would undo the mask."""
    if "[masked]" in masks:
        return True
    digits = squeezed(value)
    return bool(masks - {"[email]"}) and digits.isdigit() and (len(digits) >= 7 or len(digits) == 4)


def _is_derived(value: str, numbers: set[float]) -> bool:
    """Whether an amount follows from those given: as a sum, a difference, a multiple, a share or in cents."""
    if len(numbers) > _MOST_TERMS:
        return True
    amount = float(value)
    steps = {0.0, *numbers}
    for number in numbers:
        steps |= {number / 2, number * 100, *(number * count for count in range(2, 10))}
    for first, second in combinations_with_replacement(numbers, 2):
        steps |= {first + second, abs(first - second), first * second, first * second / 100}
    cents = {round(100 * step) for step in steps}
    return any(round(100 * (amount + sign * last)) in cents for last in (0, *numbers) for sign in (1, -1))
