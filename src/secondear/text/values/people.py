"""Reading e-mail addresses, and the names that a speaker introduces."""

from collections.abc import Iterator

from secondear.text.values.numbers import read_whole
from secondear.text.values.tokens import Reading, Tokens
from secondear.text.values.vocabulary import FILLERS, FUNCTION_WORDS, word_set

_NAME_WORDS = word_set("name name's surname llamo llama nombre apellido apellidos")
_TITLES = word_set("mr mrs ms miss dr doctor doctora senor senora senorita sr sra dra")
NAME_CUES = _NAME_WORDS | _TITLES | {"soy"}
_LINKS = word_set("is was es son completo spelled spelt") | FILLERS
_PARTICLES = word_set("de del la van von der da bin al")
_MOST_NAME_WORDS = 4
_SIGNS = {
    "dot": ".",
    "period": ".",
    "punto": ".",
    "underscore": "_",
    "dash": "-",
    "hyphen": "-",
    "guion": "-",
}
_ENDINGS = word_set(
    "com org net edu gov io co uk es mx ar cl us ca de fr au in info biz me ai app dev example"
)
_MOST_ADDRESS_WORDS = 40


def read_name(tokens: Tokens, n: int) -> Reading | None:
    """Reads the name after a cue such as "last name", "Dr." or "this is"."""
    cue = tokens.words[n]
    first = n + 1
    if cue == "this" and tokens.words[first] != "is":
        return None
    while tokens.words[first] in _LINKS and first < n + 4:
        first += 1
    allowed = (" ", ". ") if cue in _TITLES and len(cue) <= 3 else (" ", ": ", ", ")
    if tokens.gaps[first] not in allowed or (tokens.gaps[first] == ", " and first == n + 1):
        return None
    # Some recognisers write no capitals, and then only a clear cue will do.
    is_clear = cue in ("llamo", "name's") or (cue in _NAME_WORDS and first > n + 1)
    takes_lower_case = is_clear and tokens.is_all_lower_case
    after = first
    for place in range(first, first + (2 if takes_lower_case else _MOST_NAME_WORDS)):
        word = tokens.words[place]
        if place > first and not tokens.follows(place):
            break
        if place > first and word in _PARTICLES:
            continue
        is_word = len(word) > 1 and word.replace("'", "").isalpha() and word not in FUNCTION_WORDS
        if not is_word or word in NAME_CUES or word in tokens.vocabulary.numbers:
            break
        if not (takes_lower_case or tokens.written[place][0].isupper()):
            break
        after = place + 1
    if after == first:
        return None
    return Reading("name", " ".join(tokens.words[first:after]).replace("'", ""), first, after)


def read_emails(tokens: Tokens) -> Iterator[Reading]:
    """Reads written addresses, and spoken ones such as "jo dot lee at gmail dot com"."""
    done = 0
    for n, word in enumerate(tokens.words):
        if word in ("@", "at", "arroba") and n > done and (after := _domain_end(tokens, n)):
            first = _mailbox_start(tokens, n, done)
            if first < n:
                yield Reading(
                    "email", f"{_spelled(tokens, first, n)}@{_spelled(tokens, n + 1, after)}", first, after
                )
                done = after


def _domain_end(tokens: Tokens, at: int) -> int | None:
    is_written = tokens.words[at] == "@" and not tokens.gaps[at + 1]
    end = None
    if tokens.words[at] == "at" and tokens.words[at + 1] in ("the", "my", "our", "your", "this", "that"):
        return None
    plain_words = 0
    for n in range(at + 2, min(tokens.count, at + _MOST_ADDRESS_WORDS)):
        word = tokens.words[n]
        if tokens.gaps[n] == "." or _SIGNS.get(tokens.words[n - 1]) == ".":
            if word in _ENDINGS or (is_written and word.isalpha()):
                end = n + 1
        elif tokens.gaps[n] != "-" and word not in _SIGNS:
            plain_words += len(word) > 1  # one is allowed, for "hot mail"
            if end or is_written or plain_words > 1 or word in ("at", "@") or not tokens.follows(n):
                break
    return end


def _mailbox_start(tokens: Tokens, at: int, earliest: int) -> int:
    def is_dictated(word: str) -> bool:
        return len(word) == 1 or word.isdecimal() or word in tokens.vocabulary.numbers

    is_written = tokens.words[at] == "@" and not tokens.gaps[at]
    first = at - 1
    is_joined = tokens.gaps[first] in (".", "_") or tokens.words[first - 1] in _SIGNS
    if tokens.words[first][0] == "[" or (
        tokens.words[first] in FUNCTION_WORDS
        and len(tokens.words[first]) > 1
        and not (is_written or is_joined)
    ):
        return at
    while first > max(earliest, at - _MOST_ADDRESS_WORDS):
        word = tokens.words[first]
        before = tokens.words[first - 1]
        if tokens.gaps[first] not in (".", "_", "-", ""):
            if is_written or tokens.gaps[first] != " ":
                break
            has_sign = word in _SIGNS or before in _SIGNS or "bajo" in (word, before)
            has_digits = is_dictated(word) and not (len(word) == 1 and word.isalpha())
            is_spelled = is_dictated(word) and is_dictated(before)
            if not (has_sign or is_spelled or (has_digits and before not in FUNCTION_WORDS)):
                break
        first -= 1
    return first


def _spelled(tokens: Tokens, first: int, after: int) -> str:
    characters = []
    n = first
    while n < after:
        word = tokens.words[n]
        is_spoken = " " in tokens.gaps[n] + tokens.gaps[n + 1] and tokens.gaps[n + 1] not in ("", ".", "_")
        is_spoken = is_spoken and tokens.words[n - 1] != "@"
        if n > first and tokens.gaps[n] in (".", "_", "-"):
            is_spelling = tokens.gaps[n] == "-" and len(word) == len(tokens.words[n - 1]) == 1
            if not (is_spelling or (tokens.gaps[n] == "-" and word in tokens.vocabulary.numbers)):
                characters.append(tokens.gaps[n])
        if (word, tokens.words[n + 1]) == ("guion", "bajo"):
            characters.append("_")
            n += 2
        elif is_spoken and word.isalpha() and (number := read_whole(tokens, n)):
            characters.append(str(number[0]))
            n = number[1]
        else:
            characters.append(_SIGNS.get(word, word) if is_spoken else word)
            n += 1
    return "".join(characters)
