"""Reading a time of day."""

import re
from typing import TypeAlias

from secondear.text.values.numbers import read_whole
from secondear.text.values.tokens import Reading, Tokens
from secondear.text.values.vocabulary import NOON

_CLOCK = re.compile(r"(\d\d?)([:.]?)([0-5]\d)(?::\d\d(?:\.\d+)?)?z?")
_FRACTIONS = {"half": 30, "quarter": 15, "media": 30, "cuarto": 15}
_HALVES = {"am": "am", "a.m": "am", "pm": "pm", "p.m": "pm", "tonight": "pm", **NOON}
_PARTS_OF_DAY = {
    **dict.fromkeys(("morning", "manana", "madrugada"), "am"),
    **dict.fromkeys(("afternoon", "evening", "night", "tarde", "noche", "mediodia"), "pm"),
}
_LEADS = {("in", "the"), ("de", "la"), ("por", "la"), ("en", "la")}
_AFTER_AN_HOUR = ("", "de", "del", "el", "en", "por", "para", "o", "y", "a", "si", "esta", "horas", "hoy")

# The hour, the minutes, the place after them, and whether the words can only be a time.
_Clock: TypeAlias = tuple[int, int, int, bool]


def read_time(tokens: Tokens, n: int) -> Reading | None:
    if tokens.words[n] in NOON:
        return Reading("time", f"12:00 {NOON[tokens.words[n]]}", n, n + 1)
    clock = _written(tokens, n) or _minutes_first(tokens, n) or _hour_first(tokens, n)
    if clock is None:
        return None
    hour, minutes, after, is_surely_time = clock
    if tokens.next_word(after) in ("o'clock", "oclock"):
        is_surely_time = True
        after += 1
    elif (tokens.next_word(after), tokens.words[after + 1]) in (("o", "clock"), ("en", "punto")):
        is_surely_time = True
        after += 2
    half, after = _half_of_day(tokens, after, hour)
    if hour > 24 or not (half or is_surely_time):
        return None
    if hour > 12 or hour == 0 or (not half and tokens.words[n][0] == "0"):
        half = "pm" if 12 < hour < 24 else "am"
    # The minutes may count back from the hour, as in "quarter to twelve".
    if hour == 12 and minutes < 0 and tokens.words[after - 1] in ("morning", "manana"):
        half = "pm"  # the morning ends at noon
    hour, minutes = divmod((hour % 12 + (12 if half == "pm" else 0)) * 60 + minutes, 60)
    canonical = f"{hour % 12 or 12}:{minutes:02}"
    if half:
        canonical += " pm" if hour % 24 >= 12 else " am"
    return Reading("time", canonical, n, after)


def _written(tokens: Tokens, n: int) -> _Clock | None:
    match = _CLOCK.fullmatch(tokens.words[n])
    if match is None:
        return None
    is_led = match[2] == "." and tokens.words[n - 1] == "las"
    return int(match[1]), int(match[3]), n + 1, match[2] == ":" or is_led


def _minutes_first(tokens: Tokens, n: int) -> _Clock | None:
    word = tokens.words[n]
    read = (_FRACTIONS[word], n + 1) if word in _FRACTIONS else read_whole(tokens, n)
    if read is None or not 0 < read[0] <= 30:
        return None
    minutes, place = read
    has_unit = tokens.next_word(place) == "minutes"
    if has_unit:
        place += 1
    link = tokens.next_word(place)
    if link not in ("past", "after", "to", "till"):
        return None
    is_noon = tokens.words[place + 1] in NOON
    hour = (12, place + 1) if is_noon else read_whole(tokens, place + 1)
    if hour is None or not 1 <= hour[0] <= 12:
        return None
    is_sure = has_unit or word in _FRACTIONS
    if link in ("past", "after"):
        return hour[0], minutes, hour[1], is_sure or link == "past"
    # "Five to six" is more often a range.
    if is_sure or (word.isalpha() and minutes % 5 == 0 and minutes > hour[0]):
        return hour[0], -minutes, hour[1], is_sure or tokens.words[n - 1] == "at"
    return None


def _hour_first(tokens: Tokens, n: int) -> _Clock | None:
    read = read_whole(tokens, n)
    if read is None:
        return None
    hour, after = read
    before = tokens.words[n - 1]
    link = tokens.next_word(after)
    is_led = before == "las" or (before == "la" and hour == 1)
    if link in ("y", "menos", "con"):
        fraction = _FRACTIONS.get(tokens.words[after + 1])
        minutes = (fraction, after + 2) if fraction else read_whole(tokens, after + 1)
        if minutes and minutes[0] < 60:
            return hour, -minutes[0] if link == "menos" else minutes[0], minutes[1], is_led
    if link and (minutes := _minutes(tokens, after)):
        is_dictated = tokens.follows(minutes[1]) and read_whole(tokens, minutes[1]) is not None
        is_led = is_led or (before == "at" and minutes[0] % 5 == 0 and not tokens.follows(minutes[1]))
        return hour, minutes[0], minutes[1], is_led and not is_dictated
    return hour, 0, after, is_led and (tokens.words[n - 2] == "a" or link in _AFTER_AN_HOUR)


def _minutes(tokens: Tokens, n: int) -> tuple[int, int] | None:
    """Reads "forty five", "oh five" or "two zero"."""
    first = (0, n + 1) if tokens.words[n] == "o" else read_whole(tokens, n)
    if first is None or first[0] >= 60:
        return None
    if first[0] >= 10 or (len(tokens.words[n]) == 2 and tokens.words[n].isdecimal()):
        return first
    second = read_whole(tokens, first[1]) if first[0] < 6 and tokens.follows(first[1]) else None
    if second and second[0] < 10 and (first[0] == 0 or _half_of_day(tokens, second[1], 0)[0]):
        return first[0] * 10 + second[0], second[1]
    return None


def _half_of_day(tokens: Tokens, n: int, hour: int) -> tuple[str, int]:
    word = tokens.next_word(n)
    second = tokens.words[n + 1]
    if word in _HALVES:
        return _HALVES[word], n + 1
    if word in ("a", "p") and second == "m":
        third = tokens.next_word(n + 2)
        is_spelling = (len(third) == 1 and third not in "aiy") or (
            tokens.written[n].isupper() and third in tokens.vocabulary.numbers
        )
        return ("", n) if is_spelling else (f"{word}m", n + 2)
    if (word, second) in _LEADS:
        place = n + 2
    elif word in ("at", "this", "del", "esta"):
        place = n + 1
    else:
        return "", n
    if tokens.words[place] not in _PARTS_OF_DAY:
        return "", n
    is_small_hours = tokens.words[place] in ("night", "noche") and hour % 12 < 5
    return "am" if is_small_hours else _PARTS_OF_DAY[tokens.words[place]], place + 1
