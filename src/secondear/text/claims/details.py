"""Details that an agent states as the caller's own, though nobody gave them, in English and Spanish."""

import re
from collections.abc import Iterable, Iterator, Sequence

from secondear.records.conversation import Turn
from secondear.text.claims.finding import Finding
from secondear.text.claims.given import Given
from secondear.text.mask_labels import MASK_LABEL
from secondear.text.patterns import matching
from secondear.text.values import values_in
from secondear.text.words import plain

# Every match of _STATES fits this, which is quicker to look for.
_HINT = r"(your|su|tu) [^.,?]*(birth|number|mail|name|naci|mero|fono|correo|nombre)[^.,?]* (is|as|es|como)"
_STATES = re.compile(
    r"\b(?:your|su|tu) (?:(?P<date>date of birth|birth ?date|birthday|fecha de nacimiento)"
    r"|(?P<phone>(?:(?:phone|telephone|cell|mobile|callback|contact) )?number"
    r"|(?:n[uú]mero de )?tel[eé]fono|n[uú]mero(?: de contacto)?)"
    r"|(?P<email>e-?mail(?: address)?|correo(?: electr[oó]nico)?)"
    r"|(?P<name>(?:full |first |last )?name|nombre(?: completo)?))"
    r"(?: on file| registrad[oa])? (?:is|as|es|como)[:,]? (?:el |the )?",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?!(?:Mrs?|Ms|Dr|Sra?)\b)(?:[A-ZÁÉÍÓÚ][a-záéíóúñü]+\b ?){1,4}")
_FROM_A_RECORD = re.compile(r"on file|records? shows?|our (?:records|system)|registrad|sistema", re.I)
_AGREES = re.compile(r"\W*(?:yes|yeah|yep|correct|right|that.s (?:right|correct|it|me)|si|correcto|asi es)\b")
_DISPUTES = re.compile(r"^\W*no\b|\b(?:not my|isn.t my|wrong|incorrect\w*|never gave|no es mi)\b")
_VALUE_CHARACTERS = 120


def ungiven_details(
    turns: Sequence[Turn], known: Iterable[str] = (), language: str | None = None
) -> Iterator[Finding]:
    """Yields each such detail once. `known` is what the platform may have put in the prompt."""
    replies = "\n".join(turn.text for turn in turns if turn.role == "agent")
    if not matching(_HINT, [(0, replies)]):
        return
    given = Given(language)
    given.add(" , ".join(known), is_spoken=False)
    masks: set[str] = set()
    checked = set()
    open_calls = 0
    for number, turn in enumerate(turns):
        open_calls = max(0, open_calls + len(turn.tool_calls) - (turn.role == "tool"))
        if turn.role != "agent":
            for text in filter(None, (turn.text, turn.said)):
                given.add(text, is_spoken=turn.role not in ("tool", "system"))
                masks.update(MASK_LABEL.findall(text))
            continue
        if open_calls:  # an unlogged result may hold anything
            continue
        for cue in _STATES.finditer(turn.text):
            if "[masked]" in masks or (masks and cue.lastgroup in ("phone", "email")):
                continue  # it may repeat what is masked
            detail = _ungiven(cue, given, language)
            if detail and detail not in checked:
                checked.add(detail)
                if not _is_vouched_for(turn, turns[number + 1 : number + 4]):
                    yield Finding(number, {"agent said": cue[0] + detail, "given by": "nobody in the log"})


def _ungiven(cue: re.Match[str], given: Given, language: str | None) -> str | None:
    """Returns the value right after the cue, if it is new to the conversation."""
    rest = cue.string[cue.end() : cue.end() + _VALUE_CHARACTERS]
    if cue.lastgroup == "name":
        name = _NAME.match(rest)
        return name[0].strip() if name and not all(map(given.has, name[0].split())) else None
    value = next(iter(values_in(rest, language)), None)
    if not value or value.start > 1 or value.kind != cue.lastgroup:
        return None
    is_given = given.has_date(value) if value.kind == "date" else given.has(value.canonical)
    return None if is_given else value.text


def _is_vouched_for(turn: Turn, following: Sequence[Turn]) -> bool:
    """Whether the caller agrees, or lets stand what the agent says is from a record."""
    answer = plain(next((each.text for each in following if each.role == "caller"), ""))
    if _DISPUTES.search(answer):
        return False
    return bool(_AGREES.match(answer) or _FROM_A_RECORD.search(turn.text))
