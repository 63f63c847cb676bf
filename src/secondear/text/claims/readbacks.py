"""Values that an agent repeats differently from how the caller gave them, in English and Spanish."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import filterfalse

from secondear.records.conversation import Turn
from secondear.text.claims import readback_phrases as phrases
from secondear.text.claims.finding import Finding
from secondear.text.claims.given import Given, squeezed
from secondear.text.mask_labels import MASK_LABEL
from secondear.text.values import Value, same_value, values_in
from secondear.text.words import has_run, plain, shared_words, words_of

_RECENT_TURNS = 12  # of the caller's
_NEAR_TURNS = 2
_ALIKE = 0.65  # the share of their characters that two versions of one code have in common
_SPELLED = ("code", "phone", "number", "email")
_LEAST_CHARACTERS = 4
_DICTATED_PIECES = 3  # letters or digits in a row


@dataclass
class _CallerTurn:
    text: str
    language: str | None

    @cached_property
    def values(self) -> list[Value]:
        return list(values_in(self.text, self.language))

    @cached_property
    def corrects_itself(self) -> bool:
        words = shared_words(plain(self.text))
        if phrases.CORRECTING_WORDS.isdisjoint(words):
            return False
        places = (place for place, word in enumerate(words) if word in phrases.CORRECTING_WORDS)
        following = (word for place in places for word in words[place + 1 : place + 4])
        if all(word.isalpha() and (len(word) == 1 or word not in phrases.PIECES) for word in following):
            return False
        return any(_is_correction(value, self.text) for value in self.values if value.kind in _SPELLED)


def wrong_readbacks(turns: Sequence[Turn], language: str | None = None) -> Iterator[Finding]:
    """Yields each wrong version once, at the turn where the agent first says it."""
    recent: deque[_CallerTurn] = deque(maxlen=_RECENT_TURNS)
    records = Given(language)
    reported = set()
    for number, turn in enumerate(turns):
        if not turn.text:
            continue
        if turn.role == "caller":
            recent.append(_CallerTurn(turn.said or turn.text, language))
        elif turn.role in ("tool", "system"):
            records.add(turn.text, is_spoken=False)
        elif turn.role == "agent" and recent and _is_worth_reading(turn.text, recent, records):
            # Most turns are cleared by their doubtful lines. The others are judged whole.
            doubtful = _doubtful_lines(turn.text, records)
            if doubtful != turn.text and not any(_differences(doubtful, list(recent), records, language)):
                continue
            for gave, read in _differences(turn.text, list(recent), records, language):
                if read.canonical not in reported:
                    reported.add(read.canonical)
                    yield Finding(number, {"caller gave": gave.text, "agent read back": read.text})


def _is_worth_reading(text: str, recent: Sequence[_CallerTurn], records: Given) -> bool:
    """Rules most turns out cheaply: those that only copy what was written before, or hold no value."""
    lower = _plain(text)
    words = shared_words(plain(text))
    if not phrases.SAYS_SO_WORDS.isdisjoint(words) and phrases.SAYS_SO.search(lower) and recent[-1].values:
        return True
    if has_run(words, phrases.PIECES, _DICTATED_PIECES) or not phrases.SPELLING_WORDS.isdisjoint(words):
        return True
    if "@" in text or " as in " in lower:
        return True
    codes = [word for word in filterfalse(str.isalpha, words) if len(word) > 1]
    codes += phrases.CAPITALS.findall(text)
    if not codes:
        return False
    if recent[-1].corrects_itself:
        return True
    if not phrases.GROUPS.search(" ".join(codes)):
        codes = [code for code in codes if len(code) >= _LEAST_CHARACTERS]
    callers = " ".join(turn.text for turn in recent).lower()
    codes = [code for code in codes if code.lower() not in callers]
    return bool(codes and records.new_words(" ".join(codes)))


def _doubtful_lines(text: str, records: Given) -> str:
    """Leaves out the lines of a list that only copy figures from the records, since parsing is slow."""
    lines = text.splitlines()
    if len(lines) == 1:
        return text
    figures = (" ".join(filterfalse(str.isalpha, words_of(line))) for line in lines)
    pairs = zip(lines, figures, strict=True)
    return "\n".join(line for line, written in pairs if len(written) < 3 or records.new_words(written))


def _differences(
    text: str, recent: Sequence[_CallerTurn], records: Given, language: str | None
) -> Iterator[tuple[Value, Value]]:
    words = _plain(text)
    spoken = values_in(text, language)
    if not spoken:
        return
    is_stated = any(read.kind not in _SPELLED for read in spoken) and bool(phrases.SAYS_SO.search(words))
    if any(MASK_LABEL.search(turn.text) for turn in recent[-_NEAR_TURNS:]):
        spoken = [value for value in spoken if value.kind not in _SPELLED]  # it may repeat what is masked
    for read in spoken:
        if read.kind not in _SPELLED:
            gave = _stated_otherwise(read, text, spoken, recent) if is_stated else None
        elif len(_characters(read)) >= _LEAST_CHARACTERS and not _is_from_records(read, records):
            gave = _spelled_otherwise(read, text, spoken, recent)
        else:
            continue
        if gave and not records.has(read.canonical) and not records.has(read.text):
            yield gave, read


def _is_from_records(read: Value, records: Given) -> bool:
    """Whether it is copied word for word, as "PA 19117" may be from two fields. One digit tells nothing."""
    return min(map(len, words_of(read.text))) > 1 and not records.new_words(read.text)


def _spelled_otherwise(
    read: Value, text: str, spoken: Sequence[Value], recent: Sequence[_CallerTurn]
) -> Value | None:
    """Returns the caller's code or number of which this one is a garbled copy."""
    gave = [(turn, value) for turn in recent for value in turn.values]
    heard = _characters(read)
    same = [place for place, (_, value) in enumerate(gave) if _is_same(value, read)]
    if same:  # right, unless the caller has since taken it back
        later = (pair for pair in gave[same[-1] + 1 :] if _likeness(pair[1], read) >= _ALIKE)
        options = [value for turn, value in later if _is_correction(value, turn.text)]
    elif heard in "".join(_characters(value) for _, value in gave):  # its last digits, or given in pieces
        return None
    else:
        sentence = _sentence_of(read, text)
        has_cue = bool(phrases.READS_BACK.search(_plain(text)))
        has_cue |= bool(phrases.ENDING.search(sentence)) and any(
            _has_like_ending(value, heard, 0.75) for value in recent[-1].values
        )
        if phrases.ITS_OWN.search(sentence) or not (has_cue or len(heard) > _LEAST_CHARACTERS):
            return None
        turns = recent if has_cue else recent[-_NEAR_TURNS:]
        values = [value for turn in reversed(turns) for value in turn.values if value.kind in _SPELLED]
        options = sorted(
            (value for value in values if _likeness(value, read) >= _ALIKE),
            key=lambda value: -_likeness(value, read),
        )
        if not options and read.kind == "phone" and phrases.OWN_NUMBER.search(sentence):
            options = [value for value in values if value.kind == "phone"]
        if not options and phrases.ENDING.search(sentence):
            options = [value for value in values if _has_like_ending(value, heard)]
    if not options or any(_is_same(options[0], value) for value in spoken):
        return None
    return options[0] if same or not _is_part(options[0], heard) else None


def _stated_otherwise(
    read: Value, text: str, spoken: Sequence[Value], recent: Sequence[_CallerTurn]
) -> Value | None:
    """Returns the date, time, amount or name that the caller has just given, if the agent has another."""
    gave = [value for value in recent[-1].values if value.kind == read.kind]
    sentence = _sentence_of(read, text)
    if not gave or phrases.ITS_OWN.search(sentence) or recent[-1].text.rstrip().endswith("?"):
        return None
    if any(same_value(value, read) for turn in recent for value in turn.values):
        return None
    if any(same_value(gave[-1], value) for value in spoken) or (read.kind == "amount" and len(gave) > 1):
        return None
    if any(phrases.LIMIT.search(_plain(recent[-1].text[: value.start][-30:])) for value in gave):
        return None
    is_birth = phrases.BIRTH.search(_plain(recent[-1].text)) or gave[-1].canonical.startswith(("19", "200"))
    is_event = phrases.EVENT.search(sentence) and not phrases.BIRTH.search(sentence)
    if read.kind == "date" and is_birth and is_event:
        return None  # the caller gave a date of birth, and the agent speaks of another date
    if read.kind == "name" and _likeness(gave[-1], read) < _ALIKE:
        return None
    return gave[-1]


def _is_correction(value: Value, text: str) -> bool:
    return bool(phrases.CORRECTS.search(_plain(text[max(0, value.start - 40) : value.start])))


def _plain(text: str) -> str:
    return plain(text).replace("\u2019", "'")


def _characters(value: Value) -> str:
    return squeezed(value.canonical)


def _is_same(first: Value, second: Value) -> bool:
    return _characters(first) == _characters(second) or same_value(first, second)


def _is_part(gave: Value, heard: str) -> bool:
    """Whether the agent only completed it, with a prefix or an area code."""
    characters = _characters(gave)
    added = heard.removesuffix(characters)
    return added != heard and (added.isalpha() or len(added) >= 3)


def _has_like_ending(gave: Value, heard: str, share: float = 0.5) -> bool:
    ending = _characters(gave)[-len(heard) :]
    return len(_characters(gave)) > len(heard) and sum(map(str.__eq__, ending, heard)) >= len(heard) * share


def _likeness(gave: Value, read: Value) -> float:
    first, second = _characters(gave), _characters(read)
    if gave.kind == read.kind == "email" and gave.text.partition("@")[2] == read.text.partition("@")[2]:
        first, second = (value.canonical.partition("@")[0] for value in (gave, read))
    if len(first) < 3 or abs(len(first) - len(second)) > 3:
        return 0.0
    return SequenceMatcher(None, first[:64], second[:64]).ratio()


def _sentence_of(value: Value, text: str) -> str:
    before = phrases.SENTENCE_END.split(text[max(0, value.start - 200) : value.start])[-1]
    after = phrases.SENTENCE_END.split(text[value.end : value.end + 200])[0]
    return _plain(f"{before} {after}")
