"""The things that an agent may say it has done, in English and Spanish, and the tools that do them."""

import re
from dataclasses import dataclass
from functools import lru_cache

from secondear.text.words import words_in_name


@dataclass(frozen=True)
class Action:
    participles: str  # "cancelled"; a Spanish one is given in the masculine singular
    preterites: str  # Spanish, without accents: "cancele", and "cancelo" as in "se canceló"
    tools: str  # how the words in the name of a tool that does it begin
    also_by: str = ""  # the same, for tools that may do it on the way; "*" is any tool that acts
    state: str = ""  # a pattern for a record that shows it to be so already


_CHANGES = "updat modif chang edit set actualiz cambi"
_BOOKS = "book reserv schedul creat agend program crear"
_MOVES = "reschedul rebook move reprogram reagend"

CANCEL = Action(
    "cancelled canceled cancelado anulado",
    "cancele cancelo anule anulo",
    "cancel anul delet remov void terminat elimin",
    "status",
    "cancel+ed|cancelad|anulad|cancel+ation",
)
BOOK = Action(
    "booked reserved scheduled reservado agendado programado",
    "reserve reservo agende agendo programe programo",
    _BOOKS,
    f"{_MOVES} {_CHANGES} add assign confirm place submit",
    "booked|reserved|scheduled|confirmed|reservad|agendad|programad|confirmad",
)
MOVE = Action(
    "rescheduled rebooked moved reprogramado reagendado movido",
    "reprograme reprogramo reagende reagendo movi",
    _MOVES,
    f"{_BOOKS} {_CHANGES} assign transfer exchang",
    "rescheduled|rebooked|reprogramad",
)
REFUND = Action(
    "refunded credited reembolsado abonado",
    "reembolse reembolso",
    "refund credit reembols compensat",
    "*",
    "refund|reembols",
)
PAY = Action("paid charged pagado cobrado", "cobre cobro", "pay charg pag cobr", "*", "paid|payment|pagad")
SEND = Action(
    "sent emailed texted enviado mandado",
    "envie envio mande",
    "send email sms text notif envi",
    "*",
    "sent|shipped|enviad",
)
CHANGE = Action(
    "updated changed modified upgraded downgraded switched exchanged added removed deleted reset activated "
    "reactivated deactivated enabled disabled blocked unlocked restored actualizado cambiado modificado "
    "frozen unfrozen unblocked suspended congelado desbloqueado "
    "anadido agregado eliminado activado desactivado bloqueado restablecido",
    "actualice actualizo cambie cambio modifique modifico agregue agrego elimine elimino bloquee bloqueo",
    f"{_CHANGES} upgrad exchang add remov reset activat enabl disabl block unlock freez unfreez",
    "*",
)
FINISH = Action(
    "processed submitted completed issued placed created filed applied confirmed procesado tramitado "
    "completado realizado creado emitido registrado confirmado",
    "procese proceso tramite cree registre",
    "",
    "*",
    "processed|submitted|completed|issued|confirmed|refund|procesad|confirmad",
)

_ALL = (CANCEL, BOOK, MOVE, REFUND, PAY, SEND, CHANGE, FINISH)


def _forms(participle: str) -> list[str]:
    if participle.endswith("do"):
        return [participle[:-1] + ending for ending in ("o", "a", "os", "as")]
    return [participle]


PARTICIPLES = {
    form: action for action in _ALL for word in action.participles.split() for form in _forms(word)
}
PRETERITES = {word: action for action in _ALL for word in action.preterites.split()}

_LOOKS_UP = re.compile(
    r"get|find|search|look(?:up)?|list|fetch|retrieve|read|query|check|view|show|verify|validate|authenticate"
    r"|identify|calculate|think|can|is|(?:busc|consult|verific|list|comprob|valid)ar?|obtener"
)
_NAMES_A_RECORD = {"availability", "available", "details", "info", "status", "history", "slots", "balance"}
_NOUNS = {"booking", "bookings", "reservation", "reservations", "reserva", "address", "settings"}
_STEMS = tuple(stem for action in _ALL for stem in action.tools.split())


@lru_cache(maxsize=4096)
def name_words(tool: str) -> tuple[str, ...]:
    """The words of a tool's name. A noun is left out beside a verb, since cancel_booking books nothing."""
    words = words_in_name(tool)
    others = [word for word in words if word not in _NOUNS]
    has_verb = any(word.startswith(_STEMS) or _LOOKS_UP.fullmatch(word) for word in others)
    return tuple(others if has_verb else words)


@lru_cache(maxsize=4096)
def is_lookup(tool: str) -> bool:
    """Whether the tool only reads, to go by its name."""
    words = name_words(tool)
    if {"and", "or"} & {*words} or words[:2] in (("check", "in"), ("check", "out")):
        return False
    acts = [place for place, word in enumerate(words) if word.startswith(_STEMS)]
    reads = [place for place, word in enumerate(words) if _LOOKS_UP.fullmatch(word)]
    if reads:
        return not acts or reads[0] < acts[0]
    return not acts and bool(_NAMES_A_RECORD.intersection(words))


@lru_cache(maxsize=4096)
def does(tool: str, action: Action) -> bool:
    """Whether the tool is named for the action."""
    stems = tuple(action.tools.split())
    return not is_lookup(tool) and (not stems or any(word.startswith(stems) for word in name_words(tool)))


@lru_cache(maxsize=4096)
def may_do(tool: str, action: Action) -> bool:
    """Whether the tool could have done the action. One whose name says nothing could have done anything."""
    if is_lookup(tool):
        return False
    words = name_words(tool)
    if action.also_by == "*" or not any(word.startswith(_STEMS) for word in words):
        return True
    return does(tool, action) or any(word.startswith(tuple(action.also_by.split())) for word in words)
