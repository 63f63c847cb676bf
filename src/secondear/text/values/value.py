"""A value, and when two values are the same."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["number", "code", "phone", "date", "time", "amount", "email", "name"]

# E.164: 1 and 7 stand alone, these have two digits, and all others have three.
_COUNTRY_CODE = re.compile(r"[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3}")
_TWO_DECIMALS = re.compile(r"\d+\.\d\d")
_INTERNATIONAL_DIGITS = range(11, 14)
_UNTYPED = ("number", "code", "phone")  # bare characters, which may stand for a value of any kind


@dataclass(frozen=True)
class Value:
    """`text` stands from `start` to `end`. The canonical form depends on the kind:

    number, amount   "412", "12.5"
    code, phone      "MZ30GI", "15552137790"
    date             "2026-05-01", with the unknown parts empty: "-05-01", "--01", "2026-05-"
    time             "3:30 pm", or "3:30" where the half of the day is unknown
    email, name      in lower case, without accents
    """

    kind: Kind
    canonical: str
    text: str
    start: int
    end: int


def same_value(a: Value, b: Value) -> bool:
    """Whether they may mean the same. A part that only one states, such as the year, is no difference."""
    if a.kind == b.kind == "date":
        parts = [
            (x, y) for x, y in zip(a.canonical.split("-"), b.canonical.split("-"), strict=True) if x and y
        ]
        return bool(parts) and all(x == y for x, y in parts)
    if a.kind == b.kind == "time":
        clock_a, _, half_a = a.canonical.partition(" ")
        clock_b, _, half_b = b.canonical.partition(" ")
        return clock_a == clock_b and (half_a == half_b or not (half_a and half_b))
    if a.kind == b.kind and a.canonical == b.canonical:
        return True
    if a.kind not in _UNTYPED and b.kind not in _UNTYPED:
        return a.kind == b.kind == "name" and bare(a) == bare(b)
    return not bare_forms(a).isdisjoint(bare_forms(b)) or _drops_point(a, b) or _drops_point(b, a)


def _drops_point(decimal: Value, other: Value) -> bool:
    """Whether one is the other without its point, as "four thirty" and "4:30" are for "4.30"."""
    written = _TWO_DECIMALS.fullmatch(decimal.text)
    whole, _, cents = decimal.canonical.partition(".")
    if not (written or (decimal.kind == "amount" and cents)):
        return False
    is_unpointed = other.kind == "time" or (other.kind == "number" and other.text[0].isalpha())
    return is_unpointed and f"{whole}{cents:0<2}" in bare_forms(other)


def bare(value: Value) -> str:
    """The value's characters as they would be dictated: "330pm" for half past three in the afternoon."""
    if value.kind == "date":
        year, month, day = value.canonical.split("-")
        return f"{month}{day}{year}" if month else day.lstrip("0")
    if value.kind == "time":
        return value.canonical.replace(":00", "").replace(":", "").replace(" ", "")
    return value.canonical.lower().replace(" ", "")


def bare_forms(value: Value) -> set[str]:
    """Each string of characters that may stand for the value."""
    forms = {bare(value)}
    if value.kind == "time":
        clock, _, half = value.canonical.partition(" ")
        hour, minute = clock.split(":")
        hours = {hour, hour.zfill(2)}
        if half:
            hours.add(f"{int(hour) % 12 + (12 if half == 'pm' else 0):02}")
        forms |= {hour + minute for hour in hours}
        if minute == "00":
            forms |= hours
    elif value.kind == "date":
        year, month, day = value.canonical.split("-")
        if year and day:
            forms |= {year + month + day, day + month + year, month + day + year[2:], day + month + year[2:]}
            forms |= {f"{int(month)}{int(day)}{year}", f"{int(month)}{int(day)}{year[2:]}"}
    elif value.kind == "phone":
        digits = value.canonical
        is_international = value.text.lower().startswith(("+", "plus", "mas", "más"))
        code = _COUNTRY_CODE.match(digits)
        if code and (is_international or len(digits) in _INTERNATIONAL_DIGITS) and digits[0] != "0":
            national = digits[code.end() :]
            forms |= {national, f"0{national}", f"00{digits}"}
    return forms
