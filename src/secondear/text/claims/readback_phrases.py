"""The words around a read-back, in English and Spanish, in lower case and without accents."""

import re
from string import ascii_lowercase, digits

from secondear.text.values.vocabulary import word_set

READS_BACK = re.compile(
    r"\b(?:i have (?:your|that|it|you|the)|i've got|i got|i heard|you said|you gave|to confirm|confirming|"
    r"let me (?:confirm|repeat|read)|read(?:ing)? (?:that|it) back|so that's|that's|that was|got it|"
    r"(?:is|was) (?:that|this) (?:correct|right)|did you say|(?:correct|right)\?|your [\w ]{0,20}(?:is|as)\b|"
    r"tengo (?:su|tu|el|la|anotad)|me (?:dijo|dio|indico)|(?:para|le|te) confirm|repito|anote|entendi|"
    r"correcto\?|verdad\?|(?:su|tu) [\w ]{0,25}es\b)"
)
# "Your appointment is on Monday" may be news, so a date, time or amount needs plainer words than those.
SAYS_SO = re.compile(
    r"\b(?:i have (?:your|that|it|you)|i heard|you said|to confirm|confirming|let me (?:confirm|repeat|read)|"
    r"so that's|got it|(?:is|was) (?:that|this) (?:correct|right)|did you say|(?:correct|right)\?|birth|"
    r"tengo (?:su|tu|anotad)|me (?:dijo|dio|indico)|(?:para|le|te) confirm|repito|anote|entendi|correcto\?|"
    r"verdad\?|nacimiento)"
)
# The agent brings a value of its own.
ITS_OWN = re.compile(
    r"\b(?:availab\w+|instead|earliest|latest|next|closest|nearest|openings?|another|other|alternativ\w+|"
    r"how about|total|fees?|tax|balance|difference|remaining|costs?|price|call us|reach us|our|example|"
    r"disponib\w+|en (?:su )?lugar|otr[oa]s?|proxim[oa]|saldo|cargo|precio|cuesta|nuestr[oa]|ejemplo)\b"
)
# The caller names a limit, within which the agent may choose.
LIMIT = re.compile(
    r"\b(?:after|before|between|by|from|until|around|about|under|over|up to|than|at least|at most|despues|"
    r"antes|entre|desde|hasta|a partir|menos|mas)\b[\w $]{0,10}$"
)
OWN_NUMBER = re.compile(r"\b(?:your|su|tu) (?:\w+ )?(?:number|phone|numero|telefono)\b")
CORRECTS = re.compile(
    r"\b(?:sorry|i meant?|actually|no|wait|make that|correction|perdon|digo|quise decir|mejor dicho)\W+"
    r"(?:(?:it's|it is|that's|es)\W+)?$"
)
ENDING = re.compile(r"\b(?:ending|ends|termina\w*) (?:in|with|en)\b")
BIRTH = re.compile(r"birth|\bborn\b|\bnaci")
EVENT = re.compile(
    r"\b(?:appointment|visit|booking|reservation|delivery|payment|cita|reserva|entrega|pago)\b"
)
SENTENCE_END = re.compile(r"[.!?]\s|\n")
# Every match of SAYS_SO has one of these words, which are quicker to look for.
SAYS_SO_WORDS = word_set(
    "have heard said confirm confirming repeat read so got correct right say birth tengo dijo dio indico "
    "confirmo confirmar repito anote entendi correcto verdad nacimiento"
)
_DICTATED = word_set(
    "zero oh one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred "
    "double triple cero uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce "
    "quince veinte treinta cuarenta cincuenta sesenta setenta ochenta noventa"
)
PIECES = frozenset([*_DICTATED, *ascii_lowercase, *digits])
SPELLING_WORDS = frozenset(("dot", "arroba"))
GROUPS = re.compile(r"\d\d \d\d+ \d\d|\d{3} \d{3}")
CAPITALS = re.compile(r"[A-Z][A-Z]{4,}\b")
CORRECTING_WORDS = word_set("sorry mean meant actually no wait make correction perdon digo decir dicho")
