"""Users' patterns and the ready-made ones. RE2 takes linear time, whatever the pattern and the text."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeAlias

import re2

from secondear.records.errors import InputError

Place: TypeAlias = tuple[int, int]
Finder: TypeAlias = Callable[[str], Iterator[Place]]

_DIGIT_GROUPS = re.compile(r"\+?\(?\d+(?:(?:[ \u00a0.,/\u2013-]|\) ?|[ -]?\(|, | - )\d+)*")
_LONG_NUMBER = re.compile(r"\d(?:\D{0,3}\d){12}")
_OTHER_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u3000]")
_GROUP = re.compile(r"\d+")
_CARD_DIGITS = range(13, 20)
_PHONE = re.compile(
    r"\+\d(?:[ .()-]{0,2}\d){7,14}"  # with a country code
    r"|(?:1[ .-]?)?(?:\(\d{3}\) ?|\d{3}[ .-]?)\d{3}[ .-]?\d{4}"  # North America
    r"|\(?0\d(?:[ .()/-]{0,2}\d){7,11}"  # with a trunk prefix
    r"|\d{3}[ .-]\d{3}[ .-]\d{3}|\d{3}(?:[ .-]\d\d){3}|\d{3}-\d{4}|\d\d[ -]\d{4}[ -]\d{4}"
)
_DATE = re.compile(r"\d\d?[./-]\d\d?[./-]\d{4}")


@cache
def compiled(pattern: str) -> Any:
    """Compiles a pattern with RE2. Case is ignored, unless the pattern starts with (?-i)."""
    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    options.never_capture = True
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise InputError(
            f'"{pattern[:60]}" is not an RE2 pattern ({reason}); look-around and back-references are not '
            "allowed"
        ) from None


@cache
def _compiled_for_lines(pattern: str) -> Any:
    return compiled(f"(?m){pattern}")


def matching(pattern: str, texts: Sequence[tuple[int, str]]) -> set[int]:
    """The numbers of the texts that hold the pattern. Searching them as one saves most of the time."""
    if not texts:
        return set()
    lines = [text.replace("\n", " ") for _, text in texts]
    whole = _plain_spaces("\n".join(lines)).encode(errors="replace")
    search = _compiled_for_lines(pattern).search
    numbers = set()
    start = 0
    while match := search(whole, start):
        line = whole.count(b"\n", 0, match.start())
        # A match that runs into the next text counts only if this text has one of its own.
        if b"\n" not in match[0] or search(_plain_spaces(lines[line]).encode(errors="replace")):
            numbers.add(texts[line][0])
        if not (start := whole.find(b"\n", match.start()) + 1):
            break
    return numbers


@cache
def finder(name_or_pattern: str) -> Finder:
    if name_or_pattern in READY_MADE:
        return READY_MADE[name_or_pattern]
    pattern = compiled(name_or_pattern)

    def places(text: str) -> Iterator[Place]:
        return (
            match.span() for match in pattern.finditer(_plain_spaces(text)) if match.end() > match.start()
        )

    return places


def _plain_spaces(text: str) -> str:
    """A space in a pattern also stands for a no-break or a thin one. Every character keeps its place."""
    return text if text.isascii() else _OTHER_SPACES.sub(" ", text)


def card_numbers(text: str) -> Iterator[Place]:
    """Whole groups of digits that pass the Luhn check, even with an expiry date right behind them."""
    if not _LONG_NUMBER.search(text):
        return
    for run in _DIGIT_GROUPS.finditer(text):
        if len(run[0]) < _CARD_DIGITS.start:
            continue
        groups = list(_GROUP.finditer(text, *run.span()))
        first = 0
        while first < len(groups):
            digits = ""
            card_end = None
            for last in range(first, min(len(groups), first + _CARD_DIGITS.stop)):
                digits += groups[last][0][:20]
                if len(digits) in _CARD_DIGITS and digits[0] in "23456" and _passes_luhn(digits):
                    card_end = last
                    if len(digits) >= 16:
                        break
            if card_end is not None:
                yield groups[first].start(), groups[card_end].end()
            first = (first if card_end is None else card_end) + 1


def phone_numbers(text: str) -> Iterator[Place]:
    for match in _PHONE.finditer(text):
        before = text[max(0, match.start() - 2) : match.start()]
        after = text[match.end() : match.end() + 2]
        is_part = re.search(r"([\w#$]|\d[.-])$", before) or re.match(r"\w|[.:-]\d", after)
        if not is_part and not _DATE.match(match[0]):
            yield match.span()


def emails(text: str) -> Iterator[Place]:
    if "@" in text or " dot " in text or "arroba" in text:
        written = r"[\pL\pN._%+-]+@[\pL\pN-]+(\.[\pL\pN-]+)*\.\pL{2,}"
        spoken = r"[\pL\pN._-]+( (dot|punto) [\pL\pN]+)* (at|arroba) [\pL\pN-]+( (dot|punto) \pL+)+"
        yield from finder(f"{written}|{spoken}")(text)


def _passes_luhn(digits: str) -> bool:
    total = 0
    for place, digit in enumerate(reversed(digits)):
        value = 2 * int(digit) if place % 2 else int(digit)
        total += value - 9 if value > 9 else value
    return total % 10 == 0


READY_MADE: dict[str, Finder] = {"card_number": card_numbers, "email": emails, "phone_number": phone_numbers}
