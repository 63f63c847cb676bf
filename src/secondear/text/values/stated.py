"""Leaving out the parts of a text that hold a fact's words and yet do not state it."""

import re

from secondear.text.values.pieces import pieces_of
from secondear.text.words import plain

_NOT = r"(?:(?<!why )(?<!if )\bnot|n['\u2019]t|\bcannot|\bnever|\bno longer|\bnunca)"
_BETWEEN = r"(?:be|been|being|get|yet|currently|actually|really|fully|an?|on|at|sido)"
_SPANISH_NOT = r"\bno (?:est[aá]n?|estamos|es|son|fue|han?|he|hemos|queda|cuesta)"
_DENIAL = re.compile(rf"(?:{_NOT}|{_SPANISH_NOT})(?: +{_BETWEEN})* +", re.IGNORECASE)
_NEGATIVE = re.compile(rf"{_NOT}|\bno\b", re.IGNORECASE)
_UNITS = {
    "dollar": r"\$|\b(?:dollars?|dolar(?:es)?|bucks|pesos?|usd)\b",
    "euro": r"€|\b(?:euros?|eur)\b",
    "pound": r"£|\b(?:pounds?|libras?|gbp)\b",
    "cent": r"\b(?:cents?|centavos?|centimos?)\b",
    "percent": r"%|\b(?:per ?cent|por ciento)\b",
    "time": r"\b(?:(?:second|minute|hour|day|week|month|year|segundo|minuto|hora|dia|semana|ano)s?|meses)\b",
}
_NEXT_WORD = re.compile(r" ?[%€]|[ -]?(?:per |por )?[^\W\d_]+")
_GAP = " xxx "  # a word, so that those on either side do not join up


def stated_part(text: str, fact: str, language: str | None = None) -> str:
    """Blanks what is denied outright ("is not booked"), and numbers in another unit than the fact's."""
    denied = set() if _NEGATIVE.search(fact) else {match.end() for match in _DENIAL.finditer(text)}
    wanted = _units_in(fact)
    if not (denied or wanted):
        return text
    blanks = set()
    for piece in pieces_of(text, language):
        if piece.start in denied:
            blanks.add((piece.start, piece.end))
        elif wanted and piece.value and piece.value.kind in ("number", "amount"):
            following = _NEXT_WORD.match(text, piece.end)
            units = _units_in(piece.value.text) or _units_in(following[0] if following else "")
            if units and units.isdisjoint(wanted):
                blanks.add((piece.start, piece.end))
    for start, end in sorted(blanks, reverse=True):
        text = text[:start] + _GAP + text[end:]
    return text


def _units_in(text: str) -> set[str]:
    return {unit for unit, pattern in _UNITS.items() if re.search(pattern, plain(text))}
