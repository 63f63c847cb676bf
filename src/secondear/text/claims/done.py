"""Sentences in which an agent says that something is done, in English and Spanish."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from secondear.text.claims.actions import BOOK, FINISH, PARTICIPLES, PRETERITES, Action
from secondear.text.words import plain, shared_words, words_of

_TELLING_WORDS = frozenset([*PARTICIPLES, *PRETERITES, "done", "care", "hecho", "through", "set"])
_SENTENCE = re.compile(r"(?:[^.!?\n¿]+|\.(?=\w)|(?<=\b[DM]r)\.)+[.!?]?|¿[^?\n]*\??")
_WORD = re.compile(r"\w+")
_ADVERBS = r"(?:(?:now|just|also|all|both|successfully|officially|fully|gone ahead and|went ahead and) )*"
# What stands right before the participle.
_OWN_DEED = re.compile(
    rf"\b(?:(?:i|we)(?:'ve| have)? (?:already )?{_ADVERBS}|(?:i|we)(?:'ve| have)? got you |he |hemos )$"
)
_EVENT = re.compile(
    rf"(?:(?:\bhas|\bhave|'s|'ve) {_ADVERBS}been {_ADVERBS}|\bsuccessfully |\b(?:is|are) now {_ADVERBS}"
    r"|\b(?:han? (?:sido|quedado)|se (?:le |te )?han?|quedo|quedaron|quedan?|ya estan?) )$"
)
_STATE = re.compile(rf"(?:\bis|\bare|'s|'re|\bestan?) {_ADVERBS}$")
_PAST = re.compile(r"\b(?:was|were|fue|fueron) $")
_WITH_SUCCESS = re.compile(r" (?:successfully|con exito|exitosamente|correctamente)")
_STATES = re.compile(r"cancel|anulad|booked|rebooked|resched|reservad|agendad|reprogram|confirm|scheduled")
_SPANISH_DEED = re.compile(r"\b(?:ya|listo,?|se) (?:(?:le|te|la|lo) )*$")
_ALL_DONE = re.compile(
    r"\W*(?:(?:ok|okay|great|perfect|alright|all right|perfecto)\W+)?"
    r"(?:(?:all |(?:it|that)(?:'s| is| has|'s been| has been) (?:all |now )?)?(?:done|taken care of)"
    r"|(?:ya )?esta hecho)\s*(?:[.!]|$)"
)
_IDIOM = re.compile(
    r"\b(?:payment|transfer|refund|order|booking|cancellation) (?:went|(?:has )?gone) through\b"
    r"|\byou(?:'re| are) all set for (?:\w+day|tomorrow|tonight|\d)(?<!today)"
)
# Before the verb, these make it a condition, a plan, a denial, or a report of what was so before.
_NO_CLAIM = re.compile(
    r"\b(?:if|once|when|whenever|after|until|unless|before|whether|as soon as|will|would|should|could|may|"
    r"might|must|can|cannot|not|no \w+|none|nothing|never|neither|only|sure|ensure|sorry|apologi[sz]e|"
    r"understand|see|shows?|seems?|appears?|looks like|said|mentioned|since|because|which|"
    r"that (?:has|have|are)|now that|"
    r"si|cuando|una vez|hasta que|en cuanto|despues|ningun\w*|nada|siento|lamento|entiendo|veo|parece)\b"
    r"|n't\b|'ll\b|\bno $"
)
_CLAUSE_BREAK = re.compile(r"[;:\u2014]|\bbut\b|\bpero\b|^\W*(?:sure|no problem|no worries|si),")
# After the verb, these give it another sense, or another doer.
_OTHER_SENSE = re.compile(
    r" (?:by (?:the|your|our)|due to|because of|debido|por la aerolinea|to (?:depart|arrive|leave|land)|"
    r"(?:you |the call |your call )?on hold|that\b (?:you|the|it)|your (?:identity|details|date of birth)|"
    r"su identidad|a note|(?:only )?(?:if|once|when|after)\b|(?:solid|up|out)\b)"
)
_NOT_A_DEED = re.compile(r"\b(?:identity|identidad|fully booked|all booked up|slots?|verification)\b")
_LOOK_BACK = 60  # characters

_Form: TypeAlias = Literal["deed", "event", "state"]


@dataclass(frozen=True)
class Claim:
    sentence: str
    action: Action
    # "I have cancelled it" is the agent's deed. "It has been cancelled" and "it is cancelled" may be reports.
    form: _Form


def claims_in(text: str) -> Iterator[Claim]:
    """Yields the claims in an agent's turn. An offer, a question, a plan or a denial is none."""
    if _TELLING_WORDS.isdisjoint(shared_words(plain(text))):
        return
    lines = [
        line for line in text.splitlines() if line and not _TELLING_WORDS.isdisjoint(words_of(plain(line)))
    ]
    for sentence in _SENTENCE.findall("\n".join(lines)):
        words = plain(sentence).replace("\u2019", "'").replace("*", "").strip()
        if _TELLING_WORDS.isdisjoint(words_of(words)) or words.startswith("¿"):
            continue
        if words.endswith("?"):  # "It is cancelled, anything else?" holds a claim before its question
            words = words.rpartition(",")[0]
            if re.search(r"\b(?:so|confirm|you say|is it|has it|have you|did|do you)\b", words):
                continue
        if _ALL_DONE.match(words):
            yield Claim(sentence.strip(), FINISH, "deed")
        if (idiom := _IDIOM.search(words)) and not _NO_CLAIM.search(words[: idiom.start()]):
            is_booking = "all set" in idiom[0]
            yield Claim(sentence.strip(), BOOK if is_booking else FINISH, "state")
        for word in _WORD.finditer(words):
            if word[0] in _TELLING_WORDS and (claim := _claim_at(word, sentence.strip())):
                yield claim


def _claim_at(verb: re.Match[str], sentence: str) -> Claim | None:
    words = verb.string
    before = words[max(0, verb.start() - _LOOK_BACK) : verb.start()]
    if action := PRETERITES.get(verb[0]):
        form = _preterite_form(verb[0], before, sentence)
    elif action := PARTICIPLES.get(verb[0]):
        form = _participle_form(verb, before)
    else:
        return None
    if form is None:
        return None
    clause = _CLAUSE_BREAK.split(words[max(0, verb.start() - 4 * _LOOK_BACK) : verb.start()])[-1]
    if _NO_CLAIM.search(clause) or _OTHER_SENSE.match(words, verb.end()):
        return None
    if _NOT_A_DEED.search(before + verb[0]):
        return None
    return Claim(sentence, action, form)


def _preterite_form(verb: str, before: str, sentence: str) -> _Form | None:
    """Reads a Spanish past tense. `sentence` still has its accents."""
    is_third_person = verb.endswith("o")
    # Without its accent, "cancelé" is the polite order "cancele", and "envió" the noun "envío".
    accented = (word for word in _WORD.findall(sentence.lower()) if word.endswith(("é", "í", "ó")))
    if verb not in map(plain, accented) and not (is_third_person and before.endswith(" se ")):
        return None
    if not is_third_person:
        return "deed"
    return "event" if _SPANISH_DEED.search(before) else None


def _participle_form(verb: re.Match[str], before: str) -> _Form | None:
    # "He" is "I have" only before a Spanish participle.
    is_english_he = before.endswith("he ") and not verb[0].endswith("do")
    if _OWN_DEED.search(before) and not is_english_he:
        # "I have confirmed" says only that the agent checked something.
        return "state" if verb[0].startswith("confirm") else "deed"
    if _EVENT.search(before) or (_PAST.search(before) and _WITH_SUCCESS.match(verb.string, verb.end())):
        return "event"
    if _STATE.search(before) and _STATES.match(verb[0]):
        return "state"
    return None
