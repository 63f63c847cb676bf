"""Calls that were answered by voicemail or a phone menu, and never by a person."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from secondear.records.language import Language
from secondear.text.patterns import matching
from secondear.text.repeats import Said

# The commonest French, Italian, German and Portuguese wording, as those have no built-in pattern file.
_OTHER_VOICEMAIL = (
    r"laisse[rz] (un|votre) message apres|vous etes (bien )?sur (la messagerie|le repondeur)"
    r"|messaggio dopo il (segnale|bip)|risponde la segreteria|nachricht nach dem (signal|piep)?ton"
    r"|nach dem (signal|piep)ton|(mensagem|recado) apos o sinal"
)
_OTHER_MENUS = (
    r"\b(appuyez sur|tapez|prem(a|ere|i)|digit(i|are|e)|tecle|prima|(drucken|wahlen) sie( bitte)?)"
    r" (le |la |la touche |il |il tasto |die |die taste )?(\d|un|deux|uno|due|eins|zwei|um|dois)\b"
)
_LEAST_EXCHANGES = 2  # before a recording, since a greeting such as "Hello, this is Ana" may be part of it
_FRAGMENT_WORDS = 3


def machine_answer(asked: Said, replies: Said, languages: Sequence[Language]) -> tuple[str, int] | None:
    """Returns "voicemail" or "phone_menu" and its first turn, if no person spoke on the caller's side.

    The agent's turns are never read, so its own notices and menus do not count. Every language's patterns are
    tried, because a recording is often in another language than the call.
    """
    voicemail = _any_of(_OTHER_VOICEMAIL, *(language.voicemail for language in languages))
    menu = _any_of(_OTHER_MENUS, *(language.phone_menu for language in languages))
    recorded = matching(_any_of(voicemail, menu), asked)
    if not recorded:
        return None
    if retelling := _any_of(*(language.tells_of_recording for language in languages)):
        recorded -= matching(retelling, asked)
    if not recorded:
        return None
    announcement = _any_of(*(language.announcements for language in languages))
    announced = matching(announcement, asked) if announcement else set()
    if _has_person(asked, {number for number, _ in replies}, recorded, announced):
        return None
    if mailbox := matching(voicemail, [(number, text) for number, text in asked if number in recorded]):
        in_menu = matching(menu, asked)
        # A menu may offer voicemail, and voicemail often ends with a menu of its own.
        if mailbox - in_menu or matching(f"^[^\\n]*({voicemail})[^\\n]*({menu})", asked):
            return "voicemail", min(mailbox)
    return "phone_menu", min(recorded)


def _has_person(asked: Said, reply_numbers: set[int], recorded: set[int], announced: set[int]) -> bool:
    """Whether some turn is no recording, nor a piece of one, and takes part in an exchange with the agent."""
    first = min(recorded)
    recordings = list(dict.fromkeys(text for number, text in asked if number in recorded))[:20]
    times_said = Counter(text for _, text in asked)
    exchanges_before = 0
    for number, text in asked:
        if number in recorded or number in announced:
            continue
        piece = text.strip(" .,-\u2026")
        if len(piece.split()) >= _FRAGMENT_WORDS and times_said[text] > 2:
            continue
        if any(piece in recording for recording in recordings if " " in piece or recording.startswith(piece)):
            continue
        if number < first:
            exchanges_before += number + 1 in reply_numbers
        elif number - 1 in reply_numbers or number + 1 in reply_numbers:
            # The agent may talk over a recording, and so cut it into turns.
            following = next((later for later in (number + 1, number + 2) if later in recorded), None)
            if following is None or text.endswith("?"):
                return True
            exchanges_before += 1
    return exchanges_before >= _LEAST_EXCHANGES


@cache
def _any_of(*patterns: str | None) -> str:
    return "|".join(f"(?:{pattern})" for pattern in patterns if pattern)
