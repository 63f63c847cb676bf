"""What a problem is recognised by, and how a conversation is placed in one."""

from collections.abc import Sequence
from dataclasses import dataclass

from secondear.features.problems.analysis.cases import JUDGE, Case, Line
from secondear.features.problems.analysis.phrases import holds, line_stems, phrase_of
from secondear.text.words import sentences_of

KEYWORDS_TO_MATCH = 2


@dataclass(frozen=True)
class Member:
    key: str
    turn: int | None
    start_s: float | None
    quote: str


@dataclass(frozen=True)
class Signature:
    """Every field is a sequence of strings, so `Signature(**json.loads(...))` restores it."""

    phrases: Sequence[str] = ()  # each is shared by several members
    kinds: Sequence[str] = ()  # of marks
    keywords: Sequence[str] = ()  # stems, of which two in one turn match a wording not seen before
    mild_kinds: Sequence[str] = ()  # those of `kinds` that count even where the incident is not serious


def assign(case: Case, signatures: Sequence[Signature]) -> tuple[int, Member] | None:
    """Returns the place of the signature that fits best, with the evidence, or None if none fits.

    A judge's sentence counts first, then the longest phrase, then keywords, then the worst incident.
    """
    if not case.went_wrong:
        return None
    if case.is_unexplained:
        judged = [line for line in case.lines if line.role == JUDGE]
        match = (
            _by_phrase(case.key, judged, signatures)
            or _by_phrase(case.key, case.lines, signatures)
            or _by_keywords(case, signatures)
        )
        if match:
            return match
    for mark in sorted(case.marks, key=lambda mark: mark.kind.startswith("check:")):
        if not (mark.is_serious or case.is_unexplained):
            continue
        for place, signature in enumerate(signatures):
            if mark.kind in (signature.kinds if mark.is_serious else signature.mild_kinds):
                return place, Member(case.key, mark.turn, mark.start_s, mark.quote)
    return None


def _by_keywords(case: Case, signatures: Sequence[Signature]) -> tuple[int, Member] | None:
    best = None
    most = KEYWORDS_TO_MATCH - 1
    for line in case.lines:
        stems = line_stems(line.text)
        for place, signature in enumerate(signatures):
            count = len(stems.intersection(signature.keywords))
            if count > most:
                most = count
                best = place, Member(case.key, line.turn, line.start_s, line.text)
    return best


def _by_phrase(key: str, lines: Sequence[Line], signatures: Sequence[Signature]) -> tuple[int, Member] | None:
    whole = f" {' | '.join(phrase_of(line.text) for line in lines)} "
    matches = [
        (place, phrase)
        for place, signature in enumerate(signatures)
        for phrase in signature.phrases
        if f" {phrase} " in whole
    ]
    if not matches:
        return None
    place, phrase = max(matches, key=lambda match: (len(match[1]), match[1]))
    line = next(line for line in lines if holds(line.text, phrase))
    quote = next((sentence for sentence in sentences_of(line.text) if holds(sentence, phrase)), line.text)
    return place, Member(key, line.turn, line.start_s, quote)
