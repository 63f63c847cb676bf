"""A model as the caller, and the check that it stayed in its part."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from secondear.domains.tasks import Brief
from secondear.features.simulation.caller_language import CallerLanguage, english, matches
from secondear.features.simulation.callers import KEYPAD, Said, open_request
from secondear.features.simulation.endings import LEFT_EARLY, OUT_OF_CHARACTER, OUTAGE, Ended
from secondear.features.simulation.personas import Persona
from secondear.llm.faults import Fault
from secondear.llm.models import ModelName
from secondear.llm.pool import Ask
from secondear.llm.prompt import Message, Prompt
from secondear.records.conversation import Turn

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
_PRESSING = re.compile(rf"{re.escape(KEYPAD)} *([0-9*#]+)", re.IGNORECASE)
_EMPTY_TRIES = 2


@dataclass
class ModelCaller:
    brief: Brief
    persona: Persona
    chance: random.Random
    model: ModelName
    ask: Ask
    locale: str | None = None  # of its voice
    language: CallerLanguage = field(default_factory=english)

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
                reply = await self.ask(self.model, prompt)
            except Fault as fault:
                raise Ended(OUTAGE, f"The caller failed. {fault}") from None
            if reply.said:
                return _read(reply.said, heard, self.language)
        return Said("", OUT_OF_CHARACTER)

    @property
    def _instructions(self) -> str:
        knows = [f"Your {name} is {value}." for name, value in self.brief.knows.items()]
        knows += [
            f"The first time, you give your {name} as {value} by mistake."
            for name, value in self.brief.slips.items()
        ]
        if code := self.brief.language or self.locale:
            knows.append(f"You speak the language with the code {code}.")
        if self.brief.agent_opens:
            knows.append("This time it is the business that has called you, and you have picked up.")
        if keys := [line.press for line in self.brief.script if line.press]:
            knows.append(
                f"When asked to use the keypad, you press {', then '.join(keys)}. To do so, write only "
                f'"{KEYPAD} {keys[0]}".'
            )
        return INSTRUCTIONS.format(
            manner=self.persona.manner, goal=self.brief.goal, knows=" ".join(knows) or "No more."
        )


def _read(written: str, heard: Sequence[Turn], language: CallerLanguage) -> Said:
    if pressed := _PRESSING.search(written):
        return Said.pressing(pressed[1])
    text = _HANG_UP.sub("", written).strip()
    mark = _HANG_UP.search(written)
    is_echo = bool(heard) and len(text) > 30 and heard[-1].role == "agent" and text == heard[-1].text
    if is_echo or _OUT_OF_CHARACTER.search(text.replace("\u2019", "'")):
        return Said(text, OUT_OF_CHARACTER)
    if not mark:
        return Said(text)
    has_asked = any(turn.role == "caller" for turn in heard)
    is_choice = "GIVE" in mark[0].upper() or matches(language.phrases.declining, text)
    if not has_asked or (open_request(heard, language) and not is_choice):
        return Said(text, LEFT_EARLY)
    return Said(text, "user_stop")
