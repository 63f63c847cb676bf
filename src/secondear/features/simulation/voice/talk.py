"""The caller's side of a call: listen, think, speak, and what was planned in between."""

import random
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from secondear.audio.spans import Span
from secondear.audio.stream import Samples
from secondear.audio.utterance import Utterance
from secondear.features.simulation.callers import Caller, Said, spoken
from secondear.features.simulation.endings import Ended
from secondear.features.simulation.personas import Persona
from secondear.features.simulation.self_corrections import SelfCorrections
from secondear.features.simulation.voice.circuit import Circuit
from secondear.features.simulation.voice.conditions import CallCondition
from secondear.features.simulation.voice.events import OVER_THE_AGENT, PlannedEvent
from secondear.features.simulation.voice.line import Line
from secondear.features.simulation.voice.phone import Phone
from secondear.records.conversation import Role, Turn
from secondear.records.planned import THINKING
from secondear.text.written import storable

_INTO_THE_TURN_S = 0.8
_SIDE_TALK_GAIN = 0.35
_BEFORE_HANGING_UP_S = 0.5
_NO_GREETING_S = 0.5  # before the first words to a model, which does not greet
_PICK_UP_S = 0.4  # from picking up to the hello
_MARGIN_S = 0.1
_SPEECH_PEAK = 0.1


@dataclass(frozen=True)
class _Interjection:
    kind: str
    text: str
    sound: Samples


@dataclass(kw_only=True)
class Talk:
    phone: Phone
    condition: CallCondition
    circuit: Circuit
    line: Line
    caller: Caller
    persona: Persona
    chance: random.Random
    most_turns: int
    turns: list[Turn]
    events: list[PlannedEvent] = field(default_factory=list)
    _heard_until_s: float = 0.0
    _asides: set[int] = field(default_factory=set)  # the turns that were no part of the exchange

    def __post_init__(self) -> None:
        self.persona = self.persona.speaking(self.caller.language)
        # A generator of its own, so that the choice of words does not move the planned events.
        self._wording = random.Random(copy(self.chance).random())
        self._corrections = SelfCorrections(self.caller, self._wording)

    async def play(self) -> None:
        """Listens and speaks in turn until the call is over, which it signals by raising Ended."""
        settings = self.phone.settings
        planned = self.phone.events.at(1, self.chance)
        interjection = await self._interjection(planned)
        for number in count(1):
            if number == 1 and self.caller.brief.agent_opens:
                await self._pick_up(interjection)
            elif number == 1:
                await self._listen(
                    _NO_GREETING_S if self.line.is_a_model else settings.greeting_s, interjection
                )
            else:
                await self._hear_reply(interjection)
            if "silence" in planned:
                await self._fall_silent()
            if number > self.most_turns:
                raise Ended("max_steps")
            upcoming = self.phone.events.at(number + 1, self.chance)
            # It is synthesised a turn ahead, or a busy machine would miss its moment.
            interjection = await self._interjection(upcoming)
            await self._take_turn(planned)
            planned = upcoming

    async def _pick_up(self, interjection: _Interjection | None) -> None:
        """Answers the agent's call with a hello, unless the agent is already speaking."""
        hello = self._wording.choice(self.caller.language.phrases.picks_up)
        sound = await self._synthesise(hello)
        if not await self._listen(_PICK_UP_S, interjection) and not self.circuit.agent_speech:
            await self._add_aside(hello, self.circuit.say(sound, self.line.rate_hz))
            await self._hear_reply(interjection)

    async def _interjection(self, planned: Sequence[str]) -> _Interjection | None:
        persona = self.persona
        texts = {
            "barge_in": persona.interruption,
            "backchannel": self._wording.choice(persona.backchannel),
            "side_talk": persona.side_talk,
        }
        if not (kind := next((kind for kind in planned if kind in OVER_THE_AGENT), None)):
            return None
        sound = await self._synthesise(texts[kind])
        return _Interjection(kind, texts[kind], sound * _SIDE_TALK_GAIN if kind == "side_talk" else sound)

    async def note_words(self) -> None:
        """Adds a turn with what the agent has said since the last call of this method."""
        circuit = self.circuit
        words = self.line.context.words
        speech = [span for span in circuit.agent_speech if span[1] > self._heard_until_s]
        text = " ".join(storable("".join(words)).split())
        since_s = self._heard_until_s
        words.clear()
        self._heard_until_s = circuit.sent_s
        if not speech:
            if text:
                self.turns.append(Turn(role="agent", text=text))
            return
        start_s, end_s = max(since_s, speech[0][0]), speech[-1][1]
        lost_s = sum(cut.lost_s for cut in circuit.playback.cuts if cut.at_s > since_s)
        # Words that were never played were never heard.
        if text and lost_s and not self.line.gives_played_words:
            said = text.split()
            text = " ".join(said[: round(len(said) * (end_s - start_s) / (end_s - start_s + lost_s))])
        elif not text and self.phone.transcriber:
            sound = Utterance(
                circuit.playback.between(start_s - _MARGIN_S, end_s + _MARGIN_S).copy(),
                circuit.playback.rate_hz,
            )
            text = await self.phone.compute(
                self.phone.transcriber.words_in, sound, self.condition.voice.language
            )
        if text:
            self.turns.append(_timed_turn("agent", text, (start_s, end_s)))

    async def _hear_reply(self, interjection: _Interjection | None) -> None:
        patience_s = self.phone.settings.patience_s
        if not await self._listen(patience_s, interjection):
            await self._say_aside(self.persona.prompt)
            if not await self._listen(patience_s, None):
                raise Ended("agent_silent", f"The agent said nothing for {patience_s:g} s, twice.")

    async def _listen(self, patience_s: float, interjection: _Interjection | None) -> bool:
        """Waits out the agent's turn, saying any interjection over it. Returns False if it never began."""
        circuit = self.circuit
        settings = self.phone.settings
        from_s = circuit.sent_s
        await self._until(lambda: circuit.agent_last_s > from_s or circuit.sent_s > from_s + patience_s)
        if circuit.agent_last_s <= from_s:
            return False
        began_s = circuit.sent_s

        def is_over() -> bool:
            if circuit.agent_last_s > began_s + settings.longest_turn_s:
                raise Ended(
                    "agent_never_stopped", f"The agent talked for over {settings.longest_turn_s:g} s."
                )
            if circuit.sent_s < circuit.agent_last_s + settings.end_of_turn_s:
                return False
            queued = circuit.playback.between(circuit.sent_s, circuit.sent_s + 1)
            return bool(np.abs(queued).max(initial=0) <= _SPEECH_PEAK)

        def is_mid_turn() -> bool:
            return circuit.agent_last_s >= max(began_s + _INTO_THE_TURN_S, circuit.sent_s - 0.01)

        if interjection:
            await self._until(lambda: is_mid_turn() or is_over())
            if is_mid_turn():
                queued_until_s = circuit.playback.end_s
                span_s = circuit.say(interjection.sound, self.line.rate_hz)
                self.events.append(PlannedEvent(interjection.kind, span_s, queued_until_s))
                await self._add_aside(interjection.text, span_s)
                if interjection.kind == "barge_in":
                    await self._hear_reply(None)
                    return True
        await self._until(is_over)
        return True

    async def _fall_silent(self) -> None:
        silence_s = self.phone.settings.silence_s
        from_s = self.circuit.sent_s
        # Noted beforehand, since the call may end during the silence.
        self.events.append(PlannedEvent("silence", (from_s, from_s + silence_s)))
        await self._listen(silence_s, None)
        self.events[-1] = PlannedEvent("silence", (from_s, min(self.circuit.sent_s, from_s + silence_s)))

    async def _take_turn(self, planned: list[str]) -> None:
        circuit = self.circuit
        from_s = circuit.agent_last_s
        await self.note_words()
        heard = spoken([turn for turn in self.turns if id(turn) not in self._asides])
        said, is_correction = await self._corrections.speak(heard, "correction" in planned)
        if said.keys:
            self.events.append(PlannedEvent(THINKING, (from_s, circuit.sent_s)))
            await self._press(said)
            return
        text = said.text
        words = text.split()
        phrases = [words]
        if "pause" in planned and len(words) > 3:
            middle = len(words) // 2
            phrases = [words[:middle], words[middle:]]
        sounds = [await self._synthesise(" ".join(phrase)) for phrase in phrases]
        self.events.append(PlannedEvent(THINKING, (from_s, circuit.sent_s)))
        if circuit.agent_last_s > self._heard_until_s:  # it began again, so speaking now would be a barge-in
            await self._listen(0, None)
        start_s, end_s = circuit.say(sounds[0], self.line.rate_hz)
        for sound in sounds[1:]:
            circuit.say(
                np.zeros(round(self.phone.settings.pause_s * self.line.rate_hz), np.float32),
                self.line.rate_hz,
            )
            resumed_s, last_s = circuit.say(sound, self.line.rate_hz)
            self.events.append(PlannedEvent("pause", (end_s, resumed_s)))
            end_s = last_s
        if is_correction:
            self.events.append(PlannedEvent("correction", (start_s, end_s)))
        if text:
            self.turns.append(_timed_turn("caller", text, (start_s, end_s)))
        await self._until(lambda: circuit.sent_s >= end_s + (_BEFORE_HANGING_UP_S if said.hangs_up else 0))
        if said.hangs_up:
            raise Ended(said.hangs_up)

    async def _press(self, said: Said) -> None:
        start_s = self.circuit.sent_s
        try:
            await self.line.press(said.keys)
        finally:  # the agent may hang up at the first key
            self.turns.append(_timed_turn("caller", said.text, (start_s, self.circuit.sent_s)))

    async def _say_aside(self, text: str) -> None:
        await self._add_aside(text, self.circuit.say(await self._synthesise(text), self.line.rate_hz))

    async def _add_aside(self, text: str, span_s: Span) -> None:
        self.turns.append(_timed_turn("caller", text, span_s))
        self._asides.add(id(self.turns[-1]))
        await self._until(lambda: self.circuit.sent_s >= span_s[1])

    async def _synthesise(self, text: str) -> Samples:
        return await self.phone.compute(self.condition.speech, text, self.line.rate_hz)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self.circuit.tick()


def _timed_turn(role: Role, text: str, span_s: Span) -> Turn:
    return Turn(role=role, text=text, start_s=round(span_s[0], 2), end_s=round(span_s[1], 2))
