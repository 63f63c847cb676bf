"""Reading a date."""

import re

from secondear.text.values.numbers import read_ordinal, read_whole
from secondear.text.values.tokens import Reading, Tokens

_ISO = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)t?")
_NUMERIC = re.compile(r"(\d\d?)([-/.])(\d\d?)(?:\2(\d{4}|\d\d))?")
_YEARS = range(1900, 2100)
_LAST_SHORT_YEAR = 40  # "41" is 1941
_SUBJECTS = ("i", "you", "we", "it", "they", "he", "she", "that", "this", "which")  # "it may one day"
_AFTER_A_DAY = ("", "at", "of", "in", "please", "or", "and", "to", "instead", "if", "is", "works", "would")
_WITHIN = (" ", ", ", "-", ". ")


def read_date(tokens: Tokens, n: int) -> Reading | None:
    word = tokens.words[n]
    if word in tokens.vocabulary.months:
        return _month_first(tokens, n)
    if word[0].isdecimal() and not word.isalnum():
        return _numeric(tokens, n)
    return _day_first(tokens, n)


def _date(year: int | None, month: int | None, day: int | None, first: int, after: int) -> Reading:
    return Reading(
        "date", "-".join(f"{part:02}" if part else "" for part in (year, month, day)), first, after
    )


def _numeric(tokens: Tokens, n: int) -> Reading | None:
    year = None
    if match := _ISO.fullmatch(tokens.words[n]):
        year, month, day = map(int, match.groups())
    elif match := _NUMERIC.fullmatch(tokens.words[n]):
        if not match[4] and (match[2] != "/" or match[0] in ("24/7", "1/2", "1/4", "3/4")):
            return None
        month = int(match[1])
        day = int(match[3])
        if month > 12 or (day <= 12 and (tokens.vocabulary.code == "es" or match[2] == ".")):
            month, day = day, month
        if match[4]:
            year = int(match[4])
            if year < 100:
                year += 2000 if year <= _LAST_SHORT_YEAR else 1900
    else:
        return None
    return _date(year, month, day, n, n + 1) if 1 <= month <= 12 and 1 <= day <= 31 else None


def _month_first(tokens: Tokens, n: int) -> Reading | None:
    if tokens.written[n] in ("may", "march") and tokens.words[n - 1] in _SUBJECTS:
        return None
    month = tokens.vocabulary.months[tokens.words[n]]
    is_short = len(tokens.words[n]) <= 4 and tokens.gaps[n + 1] == ". "
    place = n + 2 if tokens.words[n + 1] == "the" else n + 1
    day = _day(tokens, place) if tokens.follows(n + 1) or is_short else None
    if day and (year := _year(tokens, day[1])):
        return _date(year[0], month, day[0], n, year[1])
    if year := _year(tokens, n + 1):
        return _date(year[0], month, None, n, year[1])
    return _date(None, month, day[0], n, day[1]) if day else None


def _day_first(tokens: Tokens, n: int) -> Reading | None:
    day = _day(tokens, n)
    if day is None:
        return None
    number, after = day
    following = tokens.next_word(after)
    place = after + 1 if following in ("of", "de") else after
    month = tokens.vocabulary.months.get(tokens.next_word(place))
    if month and tokens.written[after] != "may":
        if year := _year(tokens, place + 1):
            return _date(year[0], month, number, n, year[1])
        has_own_day = place == after and tokens.follows(place + 1) and _day(tokens, place + 1)
        return None if has_own_day else _date(None, month, number, n, place + 1)
    is_day = tokens.words[n - 1] == "the" and (number > 3 or tokens.words[n - 2] in ("on", "for"))
    if is_day and following in _AFTER_A_DAY and read_ordinal(tokens, n):
        return _date(None, None, number, n, after)
    return None


def _day(tokens: Tokens, n: int) -> tuple[int, int] | None:
    day = read_ordinal(tokens, n) or read_whole(tokens, n)
    return day if day and 1 <= day[0] <= 31 else None


def _year(tokens: Tokens, n: int) -> tuple[int, int] | None:
    if tokens.gaps[n] not in _WITHIN:
        return None
    if tokens.words[n] in ("of", "de", "del"):
        n += 1
    year = read_whole(tokens, n)
    if year and year[0] in (19, 20) and tokens.follows(year[1]):
        has_zero = tokens.vocabulary.numbers.get(tokens.words[year[1]]) == 0  # "nineteen oh five"
        rest = read_whole(tokens, year[1] + 1 if has_zero else year[1])
        if rest and rest[0] in (range(10) if has_zero else range(10, 100)):
            return year[0] * 100 + rest[0], rest[1]
    return year if year and year[0] in _YEARS else None
