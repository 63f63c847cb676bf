"""Putting a challenge to a model: its history is fixed, and only the last reply is made."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from secondear.audio.synthesis import SyntheticVoice
from secondear.audio.transcribe import Transcriber
from secondear.audio.utterance import Utterance
from secondear.features.challenges.own_agent import OwnAgent
from secondear.features.simulation.endings import Ended
from secondear.llm.faults import Fault
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.llm.prompt import Message, Prompt
from secondear.llm.speech import sendable, spoken_part
from secondear.records.challenge import ChallengeTurn, Input
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.reply import without_reasoning
from secondear.text.written import storable

NO_WORDS = "(no words were heard)"


class NoReply(Exception):
    """This item got no reply, through no fault of the model."""


@dataclass(frozen=True, kw_only=True)
class Challenger:
    model: ModelName | OwnAgent
    input: Input
    pool: Pool
    instructions: str = ""
    speaks: bool = False
    voice: SyntheticVoice | None = None  # for tts
    load_transcriber: Callable[[], Transcriber]  # loaded only if needed
    _busy: asyncio.Lock = field(default_factory=asyncio.Lock)  # local models take a core, and much memory

    @property
    def needs_audio(self) -> bool:
        """Whether it needs the set's recordings."""
        return self.input in ("audio", "cascade")

    @property
    def is_by_ear(self) -> bool:
        """Whether the model is sent sound."""
        return self.input in ("audio", "tts")

    @cached_property
    def fingerprint(self) -> str:
        local: str | None = None  # the local model that prepares the input
        if self.input == "cascade":
            local = self.load_transcriber().fingerprint
        elif self.voice:
            local = self.voice.name
        if isinstance(self.model, OwnAgent):
            return fingerprint(
                str(self.model), self.model.agent.fingerprint, self.input, self.instructions, local
            )
        temperature = self.pool.spending.settings.temperature
        return fingerprint(str(self.model), self.input, self.instructions, self.speaks, local, temperature)

    async def answer(
        self, turns: Sequence[ChallengeTurn], instructions: str = "", is_typed: bool = False
    ) -> str:
        """Returns the reply's text, without reasoning. It is empty if the model said nothing.

        `instructions` are the challenge's, and yield to the run's. With `is_typed`, a turn that has no
        recording is sent as its words.
        """
        try:
            async with self._busy:
                prompt = await asyncio.to_thread(self._prompt, turns, instructions, is_typed)
        except InputError as error:
            raise NoReply(str(error)) from None
        if isinstance(self.model, OwnAgent):
            try:
                return await self.model.reply_to(prompt)
            except Ended as ended:
                raise NoReply(str(ended)) from None
        try:
            reply = await self.pool.ask(self.model, prompt)
        except Fault as fault:
            raise NoReply(str(fault)) from None
        try:
            speech = None if reply.said else spoken_part(reply)
        except InputError as error:
            raise NoReply(f"{self.model}: its spoken reply could not be read: {error}") from None
        if isinstance(speech, Utterance):
            async with self._busy:
                return await asyncio.to_thread(self.load_transcriber().words_in, speech)
        if reply.finish == "unreadable" and not speech:
            raise NoReply(f"{self.model}: the reply could not be read")
        return without_reasoning(storable(speech or "")) or reply.said

    def _prompt(self, turns: Sequence[ChallengeTurn], instructions: str, is_typed: bool) -> Prompt:
        history = [
            Message(role="user" if turn.role == "caller" else "assistant", text=turn.text) for turn in turns
        ]
        callers = [number for number, turn in enumerate(turns) if turn.role == "caller"]
        if is_typed and self.needs_audio:
            callers = [number for number in callers if turns[number].audio]
        files = [turns[number].audio or b"" for number in callers]
        audio_s = 0.0
        if self.needs_audio and not all(files):
            raise InputError("a turn has no audio; use --input text or tts")
        if self.voice:
            files = [self.voice.speak(turns[number].text).wav() for number in callers]
        if self.input == "cascade":
            for number, file in zip(callers, files, strict=True):
                heard = self.load_transcriber().words_in(Utterance.decoded(file))
                history[number] = replace(history[number], text=heard or NO_WORDS)
        elif self.is_by_ear and files:
            sounds, audio_s = sendable(files)
            for number, sound in zip(callers, sounds, strict=True):
                history[number] = Message(role="user", audio=sound)
        return Prompt(
            instructions=self.instructions or instructions,
            history=history,
            audio_s=audio_s,
            speaks=self.speaks,
        )
