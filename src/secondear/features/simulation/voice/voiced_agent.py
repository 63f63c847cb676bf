"""A Python text agent with a recogniser and a voice, so that the example agent can serve it on calls."""

import asyncio
import logging
from dataclasses import dataclass

from secondear.audio.synthesis import SyntheticVoice
from secondear.audio.telephony import tightened
from secondear.audio.transcribe import Transcriber
from secondear.audio.utterance import Utterance
from secondear.domains.canned_tools import SUCCESS
from secondear.features.simulation.agents import PythonAgent, Situation
from secondear.features.simulation.endings import Ended
from secondear.records.conversation import Turn

_MOST_STEPS_PER_REPLY = 10
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class VoicedAgent:
    agent: PythonAgent
    transcriber: Transcriber
    voice: SyntheticVoice

    async def reply(self, heard: Utterance, turns: list[Turn], session: str) -> Utterance | None:
        """Adds the exchange to `turns`. An agent that crashes stays silent, as it would on a real line."""
        words = await asyncio.to_thread(self.transcriber.words_in, heard, "en")
        if not words:
            return None
        turns.append(Turn(role="caller", text=words))
        try:
            text = await self._answer(turns, session)
        except Ended as ended:
            _log.warning("The agent gave no reply. %s", ended.detail)
            return None
        return tightened((await asyncio.to_thread(self.voice.speak, text)).at(heard.rate_hz))

    async def _answer(self, turns: list[Turn], session: str) -> str:
        first = len(turns)
        for _ in range(_MOST_STEPS_PER_REPLY):
            situation = Situation(session=session, turns=turns)
            turn = (await self.agent.act(situation)).turn
            turns.append(turn)
            turns += [Turn(role="tool", text=SUCCESS, tool_call_id=call.id) for call in turn.tool_calls]
            if not turn.tool_calls:
                break
        if text := " ".join(turn.text for turn in turns[first:] if turn.role == "agent").strip():
            return text
        raise Ended("agent_error", "It wrote no text.")
