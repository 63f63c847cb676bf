"""Telling the agent by a voice that recurs across a batch, in calls that show too little by themselves."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from secondear.audio.voiceprint import same_voice
from secondear.records.conversation import Role
from secondear.records.scored import ScoredConversation

_MOST_VOICES = 200
_FEWEST_KNOWN_CALLS = 2
_FEWEST_RECURRENCES = 4
_SHORTEST_CALL_S = 15  # clips may all be cut from one conversation, whose speakers both recur
_COMMON_SHARE = 0.7
_RARE_SHARE = 0.35


@dataclass
class _Voice:
    voiceprint: Sequence[float]
    calls: int = 0
    known_as: Counter[Role] = field(default_factory=Counter)  # in the calls whose sides are not in doubt

    @property
    def is_known_agent(self) -> bool:
        return self.known_as["agent"] >= max(_FEWEST_KNOWN_CALLS, 4 * self.known_as["caller"])


class RecurringVoices:
    def __init__(self) -> None:
        self._voices: list[_Voice] = []
        self._calls = 0

    def add(self, scored: ScoredConversation) -> None:
        if scored.voiceprints:
            self._calls += 1
        for role, voiceprint in scored.voiceprints.items():
            voice = self._find(voiceprint)
            if voice is None:
                if len(self._voices) == _MOST_VOICES:
                    self._voices.remove(min(self._voices, key=lambda known: known.calls))
                self._voices.append(voice := _Voice(voiceprint))
            voice.calls += 1
            if not scored.conversation.is_side_in_doubt:
                voice.known_as[role] += 1

    def agent_of(self, scored: ScoredConversation) -> tuple[Role, str] | None:
        """Which of the call's roles is really the agent, and why. Returns None if the batch does not show."""
        voices = {role: self._find(voiceprint) for role, voiceprint in scored.voiceprints.items()}
        known = [role for role, voice in voices.items() if voice and voice.is_known_agent]
        if len(known) == 1:
            return known[0], "its voice is the agent's in other calls"
        if len(voices) < 2 or (scored.duration_s or 0) < _SHORTEST_CALL_S:
            return None
        calls = {role: voice.calls if voice else 1 for role, voice in voices.items()}
        rarer, commoner = sorted(calls, key=calls.__getitem__)
        is_common = calls[commoner] >= max(_FEWEST_RECURRENCES, _COMMON_SHARE * self._calls)
        common_voice = voices[commoner]
        is_known_caller = common_voice is not None and common_voice.known_as["caller"] > 0
        if is_common and not is_known_caller and calls[rarer] <= _RARE_SHARE * calls[commoner]:
            return commoner, "its voice recurs across the calls, and the other does not"
        return None

    def _find(self, voiceprint: Sequence[float]) -> _Voice | None:
        return next((voice for voice in self._voices if same_voice(voice.voiceprint, voiceprint)), None)
