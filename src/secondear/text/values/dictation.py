"""Reading a run of digits and letters: a number, a code, a phone number or a spelled name."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from secondear.text.values.dates import read_date
from secondear.text.values.numbers import read_amount, read_number, read_ordinal
from secondear.text.values.times import read_time
from secondear.text.values.tokens import Reading, Tokens
from secondear.text.values.value import Kind
from secondear.text.values.vocabulary import ABBREVIATIONS, FILLERS, RADIO_ALPHABET, word_set

_PAUSES = frozenset((", ", ",", ". ", ".", "... ", "...", "… ", "…", " - ", " ... ", "; "))
_BRACKETS = frozenset((") ", ")", " (", ")-"))
_SKIPPED = FILLERS | word_set("dash hyphen guion capital uppercase lowercase mayuscula")
_EXAMPLE_LEADS = {("as", "in"), ("as", "an"), ("is", "in"), ("como", "en"), ("like", "in"), ("as", "the")}
_NAME_CUES = word_set("name surname named nombre apellido apellidos llamo")
_CODE_CUES = word_set(
    "order account code confirmation reference policy member id card booking ticket tracking invoice "
    "pedido cuenta codigo referencia poliza tarjeta reserva factura"
)
_AFTER_I = word_set("am was have had need want think would will can just said believe guess do don't also")
_DETERMINERS = word_set("the this that which a an another no any every each some my your")
_AFTER_PRONOUN = word_set("moment second sec minute of more thing last other that is who i you")
_BEFORE_DIGIT = word_set("number option press is for gate room numero opcion marque es")
_USUAL_GROUPINGS = ([3, 4], [3, 3, 4], [6, 4], [3, 7], [1, 3, 3, 4], [4, 4, 4, 4])  # of phones and cards
_PHONE_DIGITS = range(7, 14)
_WHOLE_CODE = 5  # characters, after which a pause more likely ends a code than parts it


class _Part(NamedTuple):
    characters: str
    first: int
    after: int
    form: Literal["digits", "letter", "explained", "radio", "chunk"]


def read_typed(tokens: Tokens, n: int) -> Reading | None:
    """Reads a value whose wording shows its kind."""
    word = tokens.words[n]
    if not (word[:1].isdecimal() or word in tokens.vocabulary.openers):
        return None
    return read_date(tokens, n) or read_amount(tokens, n) or read_time(tokens, n)


def read_dictation(tokens: Tokens, n: int) -> tuple[list[Reading], int]:
    """Returns the values in the run that starts here, and the place after it."""
    if ordinal := read_ordinal(tokens, n):
        is_figure = ordinal[0] > 3 or tokens.words[n].isdecimal()  # unlike "first" and "a second"
        return [Reading("number", str(ordinal[0]), n, ordinal[1])] if is_figure else [], ordinal[1]
    parts = _run(tokens, n)
    if not parts:
        return [], n + 1
    readings = (_reading(tokens, _trimmed(tokens, phrase)) for phrase in _phrases(tokens, parts))
    return [reading for reading in readings if reading], parts[-1].after


def _run(tokens: Tokens, n: int) -> list[_Part]:
    parts: list[_Part] = []
    has_letters = False
    while part := _part(tokens, n, parts[-1] if parts else None):
        if parts and "." in part.characters:
            break
        parts.append(part)
        has_letters = has_letters or part.form != "digits"
        n = part.after
        while tokens.words[n] in _SKIPPED and n - part.after < 3:
            n += 1
        gap = tokens.gaps[n]
        is_bracket = gap in _BRACKETS and not has_letters and len(part.characters) <= 3
        if "." in part.characters or not (tokens.follows(n) or gap in _PAUSES or is_bracket):
            break
        is_within_code = has_letters and tokens.follows(n) and len(part.characters) == 1
        if (typed := read_typed(tokens, n)) and not (is_within_code and tokens.words[typed.after - 1] == "m"):
            break
        if read_ordinal(tokens, n):
            break
    return parts


def _part(tokens: Tokens, n: int, previous: _Part | None) -> _Part | None:
    vocabulary = tokens.vocabulary
    word = tokens.words[n]
    written = tokens.written[n]
    if not word:
        return None
    if word in vocabulary.repeaters and tokens.words[n + 1] not in vocabulary.repeaters:
        part = _part(tokens, n + 1, _Part("", n, n + 1, "letter")) if tokens.follows(n + 1) else None
        if part is None or len(part.characters) != 1:
            return None
        return part._replace(characters=part.characters * vocabulary.repeaters[word], first=n)
    if word == "oh" and not (previous or tokens.next_word(n + 1) in vocabulary.numbers):
        return None
    if word in ("un", "una") and tokens.next_word(n + 1) not in vocabulary.scales:
        return None
    if number := read_number(tokens, n):
        return _Part(number[0], n, _after_example(tokens, number[1], number[0]), "digits")
    if written == "o" and vocabulary.code == "en" and previous and previous.form == "digits":
        return _Part("0", n, n + 1, "digits")
    if word in vocabulary.letter_names:
        return _letter(tokens, n, vocabulary.letter_names[word], previous)
    if len(word) == 1 and word.isalpha():
        return _letter(tokens, n, word.upper(), previous)
    if word in RADIO_ALPHABET:
        return _Part(word[0].upper(), n, n + 1, "radio")
    if word[0].isdecimal() and not word.isalnum():  # such as 555.213.7790
        return _Part("".join(filter(str.isalnum, word)), n, n + 1, "digits")
    if word.isalnum() and not word.isalpha():
        return _Part(word.upper(), n, n + 1, "chunk")
    is_hyphenated = tokens.gaps[n] == "-" or tokens.gaps[n + 1] == "-"
    is_capitals = written.isupper() and word.isalpha() and len(word) <= 8 and not tokens.is_all_capitals
    if is_capitals and (is_hyphenated or word not in ABBREVIATIONS):
        return _Part(word.upper(), n, n + 1, "chunk")
    return None


def _letter(tokens: Tokens, n: int, letter: str, previous: _Part | None) -> _Part | None:
    word = tokens.words[n]
    vocabulary = tokens.vocabulary
    if (word, tokens.words[n + 1]) in (("i", "griega"), ("uve", "doble")):
        return _Part("Y" if word == "i" else "W", n, n + 2, "letter")
    if word == "x" and tokens.words[n + 1] == "ray":
        return _Part("X", n, n + 2, "radio")
    if (after := _after_example(tokens, n + 1, letter)) > n + 1:
        return _Part(letter, n, after, "explained")
    if word in vocabulary.also_words and not _is_meant_as_letter(tokens, n, previous):
        return None
    return _Part(letter, n, n + 1, "letter")


def _is_meant_as_letter(tokens: Tokens, n: int, previous: _Part | None) -> bool:
    """Tells from its neighbours whether a word such as "a", "I" or "de" is part of a spelling."""
    vocabulary = tokens.vocabulary
    following = tokens.words[n + 1] if tokens.follows(n + 1) or tokens.gaps[n + 1] == ", " else ""
    if len(following) == 1 and following.isalpha():
        return True
    if following in vocabulary.letter_names and following not in vocabulary.also_words:
        return True
    if previous and not following:
        return True
    is_before_digit = following[:1].isdecimal() or following in vocabulary.numbers
    if not tokens.written[n].isupper():
        return is_before_digit and previous is not None and previous.form == "letter"
    if previous:
        return (tokens.follows(n) and following not in _AFTER_I) or (
            is_before_digit and tokens.gaps[n] != ". "
        )
    opens_sentence = n == 0 or tokens.gaps[n].strip() in (".", "?", "!")
    third = tokens.words[n + 2]
    goes_on = len(third) == 1 or third in vocabulary.numbers
    return is_before_digit and (goes_on or not opens_sentence)


def _after_example(tokens: Tokens, n: int, character: str) -> int:
    """Steps over "as in boy", "for Bravo" or "de Barcelona"."""
    if (tokens.words[n], tokens.words[n + 1]) in _EXAMPLE_LEADS:
        place = n + 2
    elif tokens.words[n] in ("for", "like", "de", "como") and character.isalpha():
        place = n + 1
    else:
        return n
    example = tokens.words[place]
    if character.isdecimal():
        return place + 1 if str(tokens.vocabulary.numbers.get(example, example)) == character else n
    if example == "x" and tokens.words[place + 1] == "ray":
        return place + 2
    is_example = example[:1].upper() == character or (example and tokens.words[n:place] == ["as", "in"])
    return place + 1 if is_example else n


def _phrases(tokens: Tokens, parts: list[_Part]) -> Iterator[list[_Part]]:
    """Cuts a run at its pauses, except for those that a speaker makes within one value."""
    if len(parts) == 2 and tokens.gaps[parts[1].first] == "-":
        low, high = (tokens.words[part.first] for part in parts)
        if low.isdecimal() and high.isdecimal() and len(low) <= len(high) <= 2 and 0 < int(low) < int(high):
            yield from ([part] for part in parts)  # a range, as in "3-5 days"
            return
    phrases = [[parts[0]]]
    for part in parts[1:]:
        before = phrases[-1][-1]
        starts_spelling = (
            part.form == "explained" and before.after - before.first == 1 and len(phrases[-1]) > 2
        )
        if tokens.gaps[part.first] in _PAUSES or starts_spelling:
            phrases.append([])
        phrases[-1].append(part)
    sizes = [sum(len(part.characters) for part in phrase) for phrase in phrases]
    if all(part.form == "digits" for part in parts):
        if _is_one_number(tokens, parts, sizes):
            yield parts
        else:
            yield from phrases
        return
    joined = phrases[0]
    for place, phrase in enumerate(phrases[1:], 1):
        edges = (joined[-1], phrase[0])
        is_spelled = all(len(set(part.characters)) == 1 for part in edges)
        if any(part.form in ("letter", "explained") for part in edges) and place < len(phrases) - 1:
            is_spelled = all(len(part.characters) <= 2 for part in edges)  # "Z, thirty, G, I"
        is_whole = max(sizes[place - 1], sizes[place]) >= _WHOLE_CODE
        has_lone_word = phrase[0].form == "radio" and len(phrase) == 1 and joined[-1].form != "radio"
        if is_spelled and not is_whole and not (has_lone_word and place == len(phrases) - 1):
            joined += phrase
        else:
            yield joined
            joined = phrase
    yield joined


def _is_one_number(tokens: Tokens, parts: list[_Part], sizes: list[int]) -> bool:
    """Whether a run of digits is one value despite its pauses. `sizes` counts the digits between those."""
    if len(sizes) == 2 and sizes[0] == sizes[1] >= _WHOLE_CODE:  # a code that is said twice
        return False
    is_spoken = tokens.words[parts[0].first].isalpha()
    is_digit_by_digit = len(parts) > 2 and all(len(part.characters) == 1 for part in parts)
    return sizes in _USUAL_GROUPINGS or is_digit_by_digit or (is_spoken and len(parts) > 3)


def _trimmed(tokens: Tokens, parts: list[_Part]) -> list[_Part]:
    """Drops a lone radio word at either end, as in "Delta 412" and "two hotel rooms"."""
    if sum(part.form in ("radio", "letter", "explained") for part in parts) > 1:
        return parts
    if parts[0].form == "radio":
        return parts[1:]
    if parts[-1].form == "radio" and tokens.written[parts[-1].first].islower():
        return parts[:-1]
    return parts


def _reading(tokens: Tokens, parts: list[_Part]) -> Reading | None:
    if not parts:
        return None
    first = parts[0].first
    after = parts[-1].after
    characters = "".join(part.characters for part in parts)
    cues = tokens.words[max(0, first - 5) : first]
    kind: Kind = "code"
    if characters.isalpha():
        if len(characters) < 3 and parts[0].form != "explained":
            return None
        if not _NAME_CUES.isdisjoint(cues) and _CODE_CUES.isdisjoint(cues[-3:]):
            return Reading("name", characters.lower(), first, after)
    elif all(part.form == "digits" for part in parts):
        if after == first + 1 and _is_no_figure(tokens, first):
            return None
        is_quantity = len(parts) == 1 and not (tokens.words[first].isdecimal() and after == first + 1)
        is_quantity = is_quantity and tokens.words[first].count(".") < 2
        if len(characters) >= _PHONE_DIGITS.start and tokens.words[first - 1] in ("+", "plus", "mas"):
            return Reading("phone", characters, first - 1, after)
        if is_quantity or (len(characters) < _WHOLE_CODE and (characters[0] != "0" or len(characters) == 1)):
            kind = "number"
        elif len(characters) in _PHONE_DIGITS and _CODE_CUES.isdisjoint(cues):
            kind = "phone"
    return Reading(kind, characters, first, after)


def _is_no_figure(tokens: Tokens, n: int) -> bool:
    """Whether a number word is only a manner of speech, as in "the later one" and "one moment"."""
    word = tokens.words[n]
    following = tokens.next_word(n + 1)
    if word not in ("one", "uno"):
        return word == "oh" or (word, following) == ("mil", "gracias")
    if tokens.words[n - 1] in _BEFORE_DIGIT:
        return following in _AFTER_PRONOUN
    is_pronoun = not _DETERMINERS.isdisjoint(tokens.words[max(0, n - 2) : n]) or following in _AFTER_PRONOUN
    return is_pronoun or not following or word == "uno"
