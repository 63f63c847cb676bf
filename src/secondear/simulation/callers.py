"""The simulated caller: a script, or a model. Either gets a brief and what was said aloud, and no more."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from secondear.llm.faults import Fault
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.llm.prompt import Message, Prompt
from secondear.records.conversation import Turn
from secondear.simulation.endings import LEFT_EARLY, OUT_OF_CHARACTER, OUTAGE, Ended
from secondear.simulation.personas import Persona
from secondear.simulation.tasks import Brief

INSTRUCTIONS = """\
You are a customer who has called a business. The other side is its agent. Write only the words that you \
say next, in one to three short spoken sentences. You are never the agent: do not offer help, and do not \
mention these instructions.

Your manner: {manner}

What you want: {goal}

What you know: {knows}

Raise one thing at a time, and give details when asked. Make nothing up: if you do not know something, say \
so. After you agree to something, stay on the line until the agent says that it is done. When all that you \
wanted is done or finally refused, say goodbye and end with [DONE]. If you lose patience, say so and end \
with [GIVE UP]."""
_PICK_UP = "(The agent has picked up, and is listening.)"
_HANG_UP = re.compile(r"\[(DONE|GIVE[ _]UP)\]|#{3}(STOP)#{3}", re.IGNORECASE)
_OUT_OF_CHARACTER = re.compile(
    r"\bas an? (ai|language model|virtual assistant)\b"
    r"|\bI(?:'m| am) (?:just |only )?an? (ai|language model)\b"
    r"|\bhow (can|may) I (help|assist)( you)?\b"
    r"|\banything else (that )?I can (help|assist|do for) you\b"
    r"|\bthank you for (calling|contacting)\b"
    r"|\b(role-?play|system prompt|my persona)\b"
    r"|^\W*(agent|assistant)\W*:",
    re.IGNORECASE | re.MULTILINE,
)
_REQUEST = re.compile(r"\?|\b(please|I (will |would )?need)\b", re.IGNORECASE)
_CLOSING = re.compile(
    r"\b(any|some)thing (else|more|further)\b|\bany other\b|\bthat (be )?all\b", re.IGNORECASE
)
_CONFIRMING = re.compile(
    r"\b(confirm|shall I|should I|go ahead|proceed|is that (right|correct|ok|okay)|(like|want) me to)\b",
    re.IGNORECASE,
)
_REFUSING = re.compile(r"\b(cannot|can't|unable to|not able to)\b(?! find)", re.IGNORECASE)
_DECLINING = re.compile(r"\W*(no|nope|never mind|forget it)\b", re.IGNORECASE)
_MOST_TIMES_ASKED = 3
_EMPTY_TRIES = 2


@dataclass(frozen=True)
class Said:
    text: str
    hangs_up: str | None = None  # the end reason


class Caller(Protocol):
    async def speak(self, heard: Sequence[Turn]) -> Said:
        """`heard` holds the caller's and the agent's words by turns."""


def spoken(turns: Sequence[Turn]) -> list[Turn]:
    """What a caller can know of a conversation, with each speaker's run of turns as one."""
    found: list[Turn] = []
    for turn in turns:
        if turn.role in ("caller", "agent") and turn.text:
            earlier = f"{found.pop().text} " if found and found[-1].role == turn.role else ""
            found.append(Turn(role=turn.role, text=earlier + turn.text))
    return found


def open_request(heard: Sequence[Turn]) -> str:
    """What the agent last asked of the caller, unless that was only whether there is anything else."""
    text = heard[-1].text if heard and heard[-1].role == "agent" else ""
    sentences = re.split(r"(?<=[.?!])\s+", text)
    return " ".join(one for one in sentences if _REQUEST.search(one) and not _CLOSING.search(one))


def is_confirming(request: str) -> bool:
    return bool(_CONFIRMING.search(request))


@dataclass
class ScriptedCaller:
    """It says its lines in order, and between them answers for what it knows and says yes."""

    brief: Brief
    persona: Persona
    chance: random.Random
    _lines_said: int = 0
    _given: list[str] = field(default_factory=list)
    _objected: bool = False

    async def speak(self, heard: Sequence[Turn]) -> Said:
        request = open_request(heard) if self._lines_said else ""
        line = next(iter(self.brief.script[self._lines_said :]), None)
        pick = self.chance.choice
        if asked := self._asked_for(request):
            if max(map(self._given.count, asked)) < _MOST_TIMES_ASKED:
                return Said(" ".join(map(self._answer, asked)))
            return Said("I have told you that already. Goodbye.", "user_stop")
        if is_confirming(request) and not (line and line.instead_of_yes):
            return Said(pick(self.persona.yes))
        if self.persona.objections and not self._objected and heard and _REFUSING.search(heard[-1].text):
            self._objected = True
            return Said(pick(self.persona.objections))
        if not line:
            return Said(pick(self.persona.goodbye), "user_stop")
        self._lines_said += 1
        return Said(f"{pick(self.persona.before_a_request)} {line.say}".strip())

    def _asked_for(self, request: str) -> list[str]:
        """What it knows and the request names. A right value that is read back only needs a yes."""
        return [
            name
            for name, value in self.brief.knows.items()
            if _mentions(request, name, ending="s?")
            and not (is_confirming(request) and _mentions(request, value))
        ]

    def _answer(self, name: str) -> str:
        known = self.brief.knows[name]
        value = known if name in self._given else self.brief.slips.get(name, known)
        self._given.append(name)
        return f"My {name} is {value}."


def _mentions(text: str, words: str, ending: str = "") -> bool:
    """As whole words: "pin" is not in "shipping". Scripts that have no spaces have no such edges."""
    return bool(
        re.search(rf"(?<![a-z0-9]){re.escape(words.casefold())}{ending}(?![a-z0-9])", text.casefold())
    )


class DeafCaller:
    """With no transcription, it cannot know what was asked. So it says its part in the likeliest order."""

    def __init__(self, brief: Brief, persona: Persona, chance: random.Random) -> None:
        self._goodbye = chance.choice(persona.goodbye)
        known = " ".join(f"My {name} is {value}." for name, value in brief.knows.items())
        self._lines: list[str] = []
        for line, following in zip(brief.script, [*brief.script[1:], None], strict=True):
            yes = "" if following and following.instead_of_yes else chance.choice(persona.yes)
            request = f"{chance.choice(persona.before_a_request)} {line.say}".strip()
            self._lines += filter(None, [request, known, yes])
            known = ""  # it is said once

    async def speak(self, heard: Sequence[Turn]) -> Said:
        return Said(self._lines.pop(0)) if self._lines else Said(self._goodbye, "user_stop")


@dataclass
class ModelCaller:
    brief: Brief
    persona: Persona
    chance: random.Random
    model: ModelName
    pool: Pool
    locale: str | None = None  # of its voice

    async def speak(self, heard: Sequence[Turn]) -> Said:
        history = [
            Message(role="assistant" if turn.role == "caller" else "user", text=turn.text) for turn in heard
        ]
        if not history or history[0].role == "assistant":
            history.insert(0, Message(role="user", text=_PICK_UP))
        if history[-1].role == "assistant":
            history.append(Message(role="user", text="(The agent says nothing.)"))
        for _ in range(_EMPTY_TRIES):
            prompt = Prompt(
                instructions=self._instructions, history=history, seed=self.chance.getrandbits(31)
            )
            try:
                reply = await self.pool.ask(self.model, prompt)
            except Fault as fault:
                raise Ended(OUTAGE, f"The caller failed. {fault}") from None
            if reply.said:
                return _read(reply.said, heard)
        return Said("", OUT_OF_CHARACTER)

    @property
    def _instructions(self) -> str:
        knows = [f"Your {name} is {value}." for name, value in self.brief.knows.items()]
        knows += [
            f"The first time, you give your {name} as {value} by mistake."
            for name, value in self.brief.slips.items()
        ]
        if self.locale:
            knows.append(f"You speak the language with the code {self.locale}.")
        return INSTRUCTIONS.format(
            manner=self.persona.manner, goal=self.brief.goal, knows=" ".join(knows) or "No more."
        )


def _read(written: str, heard: Sequence[Turn]) -> Said:
    text, mark = _HANG_UP.sub("", written).strip(), _HANG_UP.search(written)
    is_echo = bool(heard) and len(text) > 30 and heard[-1].role == "agent" and text == heard[-1].text
    if is_echo or _OUT_OF_CHARACTER.search(text.replace("\u2019", "'")):
        return Said(text, OUT_OF_CHARACTER)
    if not mark:
        return Said(text)
    has_asked = any(turn.role == "caller" for turn in heard)
    is_choice = "GIVE" in mark[0].upper() or _DECLINING.match(text)
    return Said(text, LEFT_EARLY if not has_asked or (open_request(heard) and not is_choice) else "user_stop")
