"""Reading one number, or one amount of money. Each reader returns the place after what it has read."""

import re
from decimal import Decimal

from secondear.text.values.tokens import Reading, Tokens
from secondear.text.values.vocabulary import CENTS, CURRENCIES, SYMBOLS

_GROUPED = re.compile(r"([1-9]\d{0,2}(?:([.,])\d{3})(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", re.ASCII)
_DECIMAL = re.compile(r"(\d+)[.,](\d+)", re.ASCII)
_LONGEST = 18  # digits; anything longer is a code, with which nobody reckons
_HALVES = (("and", "a", "half"), ("y", "medio"))
_SUFFIXES = ("st", "nd", "rd", "th")


def read_number(tokens: Tokens, n: int) -> tuple[str, int] | None:
    """Reads "412", "four hundred and twelve", "two point five" or "1.5 million"."""
    number = _numeral(tokens.words[n], tokens.vocabulary.code)
    after = n + 1
    if number is None:
        whole, after = _in_words(tokens, n)
        if after == n:
            return None
        number = str(whole)
    if tokens.next_word(after) in ("point", "punto", "coma") and number.isdecimal():
        decimals = ""
        place = after + 1
        while tokens.follows(place) and (part := read_whole(tokens, place)) and part[0] < 100:
            decimals += str(part[0])
            place = part[1]
        if decimals:
            number = _trimmed(f"{number}.{decimals}")
            after = place
    for half in _HALVES:
        if number.isdecimal() and all(tokens.next_word(after + k) == word for k, word in enumerate(half)):
            number += ".5"
            after += len(half)
    scale = tokens.vocabulary.scales.get(tokens.next_word(after))
    if scale and len(number) <= _LONGEST:
        return _trimmed(f"{Decimal(number) * scale:f}"), after + 1
    return number, after


def read_whole(tokens: Tokens, n: int) -> tuple[int, int] | None:
    word = tokens.words[n]
    if word.isdecimal():
        return (int(word), n + 1) if len(word) <= _LONGEST else None
    number, after = _in_words(tokens, n)
    return (number, after) if after > n else None


def read_ordinal(tokens: Tokens, n: int) -> tuple[int, int] | None:
    word = tokens.words[n]
    vocabulary = tokens.vocabulary
    if word in vocabulary.ordinals:
        return vocabulary.ordinals[word], n + 1
    following = tokens.next_word(n + 1)
    if following in _SUFFIXES and not tokens.gaps[n + 1] and word.isdecimal() and len(word) <= _LONGEST:
        return int(word), n + 2
    if vocabulary.numbers.get(word, 0) >= 20 and vocabulary.ordinals.get(following, 10) < 10:
        return vocabulary.numbers[word] + vocabulary.ordinals[following], n + 2
    return None


def read_amount(tokens: Tokens, n: int) -> Reading | None:
    has_symbol = tokens.words[n] in SYMBOLS
    read = read_number(tokens, n + 1 if has_symbol else n)
    if read is None or len(read[0]) > _LONGEST:
        return None
    number, after = read
    numbers = tokens.vocabulary.numbers
    if 0 < numbers.get(tokens.words[n], 0) < 10 and after == n + 1:
        rest, end = _in_words(tokens, after)
        if 10 <= rest < 100 and tokens.follows(after) and tokens.next_word(end) in CURRENCIES:
            number += str(rest)  # "one twenty five dollars"
            after = end
    unit = tokens.next_word(after)
    if unit in CENTS and not has_symbol:
        return Reading("amount", _trimmed(f"{Decimal(number) / 100:f}"), n, after + 1)
    if unit in CURRENCIES or (unit in SYMBOLS and not tokens.next_word(after + 1)[:1].isdecimal()):
        after += 1
    elif not has_symbol and unit != "con":
        return None
    elif not has_symbol:  # "doce con cincuenta euros"
        cents = read_whole(tokens, after + 1)
        if not (cents and cents[0] < 100 and tokens.next_word(cents[1]) in CURRENCIES):
            return None
        return Reading("amount", _trimmed(f"{number}.{cents[0]:02}"), n, cents[1] + 1)
    if number.isdecimal() and (cents := _cents(tokens, after)):
        return Reading("amount", _trimmed(f"{number}.{cents[0]:02}"), n, cents[1])
    return Reading("amount", number, n, after)


def _cents(tokens: Tokens, n: int) -> tuple[int, int] | None:
    link = tokens.next_word(n)
    cents = read_whole(tokens, n + 1 if link in ("and", "y", "con") else n) if link else None
    if cents is None or cents[0] >= 100:
        return None
    if tokens.next_word(cents[1]) in CENTS:
        return cents[0], cents[1] + 1
    # Without the word, "and two bags" would be read as cents.
    ends_phrase = not tokens.follows(cents[1])
    return cents if ends_phrase and link not in ("and", "y") and tokens.words[n - 1] in CURRENCIES else None


def _numeral(word: str, language: str) -> str | None:
    if not (word[:1].isdecimal() and word.isascii()):
        return None
    if word.isdecimal():
        return word
    grouped = _GROUPED.fullmatch(word)
    # "1.250" is a thousand and more only in Spanish.
    if grouped and (language == "es" or "," in word or word.count(".") > 1):
        return _trimmed(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    decimal = _DECIMAL.fullmatch(word)
    return _trimmed(f"{decimal[1]}.{decimal[2]}") if decimal else None


def _trimmed(number: str) -> str:
    return number.rstrip("0").rstrip(".") if "." in number else number


def _in_words(tokens: Tokens, first: int) -> tuple[int, int]:
    """Reads as many words as make one number, so "nineteen eighty" ends after "nineteen"."""
    numbers = tokens.vocabulary.numbers
    total = 0
    group = 0
    room = 1000  # the next word must be worth less than this
    last_scale = 10**12
    n = first
    word = tokens.words[n]
    if numbers.get(word) == 0:
        return 0, n + 1
    while word:
        scale = tokens.vocabulary.scales.get(word, 0)
        following = tokens.next_word(n + 1)
        if 0 < (number := numbers.get(word, 0)) < room:
            is_after_hundred = n > first and tokens.words[n - 1] == "hundred"
            if is_after_hundred and number < 10 and numbers.get(following, 10) < 10:
                break  # "eight hundred five five five" is dictated
            group += number
            room = _room_after(number)
        elif scale == 100 and group < 100:
            group = (group or 1) * 100
            room = 100
        elif 100 < scale < last_scale:
            total += (group or 1) * scale
            group = 0
            room = 1000
            last_scale = scale
        else:
            links = (word == "y" and room == 10) or (word == "and" and room >= 100 and n > first)
            is_range = room == 100 and tokens.words[n + 2] == "hundred"
            if is_range or not (links and 0 < numbers.get(following, 0) < room):
                break
        n += 1
        goes_on = scale > 100 and tokens.gaps[n] == ", "
        word = tokens.words[n] if goes_on else following
    return total + group, n


def _room_after(number: int) -> int:
    """What the next word must be worth less than: "twenty" may take a "five", but "twelve" takes nothing."""
    if number >= 100:
        return 100
    return 10 if number >= 20 and number % 10 == 0 else 0
