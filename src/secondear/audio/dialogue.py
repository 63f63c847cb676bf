"""What the turn-taking measures know of a call: who spoke when, what was said, and what else was heard."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from secondear.audio.alignment import align
from secondear.audio.spans import Span, joined
from secondear.audio.timeline import Timeline
from secondear.records.conversation import Role, Turn
from secondear.records.meaning import Meaning
from secondear.records.score import Moment

HELD_PAUSE_S = 0.8  # a speaker who goes on within this never gave up the floor
_RING_PAUSE_S = 5.0  # a call that is answered between two rings was still ringing


class Dialogue:
    def __init__(
        self,
        speech: Sequence[Moment],
        line_sounds: Sequence[Moment],
        turns: Sequence[Turn],
        read_meaning: Callable[[str], Meaning | None],
    ) -> None:
        self.speech = speech
        self.line_sounds = line_sounds
        self._read_meaning = read_meaning
        self.caller = _timeline([moment for moment in speech if moment.role == "caller"])
        agent_side = [moment for moment in speech if moment.role == "agent"]
        self.agent = _timeline([m for m in agent_side if not m.measurements.get("third_voice")])
        self.notices = _timeline([m for m in agent_side if m.measurements.get("third_voice")])
        self.agent_turns = Timeline(joined(self.agent.spans, HELD_PAUSE_S))
        # A transcript gives a notice's words to the agent.
        self._speech_by_role: Mapping[Role, Timeline] = {
            "caller": self.caller,
            "agent": _timeline(agent_side),
        }
        self._texts = align(turns, self._speech_by_role)

    def text(self, role: Role, span: Span) -> str:
        texts = (self._texts[role].get(part) for part in self._speech_by_role[role].within(*span))
        return " ".join(text for text in texts if text)

    def meaning(self, role: Role, span: Span) -> Meaning | None:
        """What the speaker's words in this stretch say. Returns None if no words are known."""
        text = self.text(role, span)
        return self._read_meaning(text) if text else None

    @cached_property
    def holds(self) -> Timeline:
        """Where the agent's side of the line plays music, rings or is busy."""
        spans = []
        for sound in self.line_sounds:
            if sound.kind == "keypad_tone" or (sound.kind, sound.role) == ("hold_music", "caller"):
                continue
            start_s, end_s = sound.span_s
            answered_s = min((m.span_s[0] for m in self.speech if m.span_s[0] >= end_s), default=np.inf)
            if sound.kind == "ringback" and answered_s - end_s <= _RING_PAUSE_S:
                end_s = answered_s
            spans.append((start_s, end_s))
        return Timeline(joined(spans, 0.0))

    @cached_property
    def key_presses(self) -> Timeline:
        """The caller's key presses. In a mixed recording every key press is taken for the caller's."""
        return _timeline([m for m in self.line_sounds if m.kind == "keypad_tone" and m.role != "agent"])


def _timeline(moments: Sequence[Moment]) -> Timeline:
    return Timeline(joined((moment.span_s for moment in moments), 0.0))


def ramp(value: float, limit: float, worst: float, least: float = 0.15) -> float:
    """No severity up to `limit`; past it, from `least` up to 1 at `worst`."""
    return float(np.interp(value, (limit, worst), (least, 1.0))) if value > limit else 0.0


def moment_of(kind: str, role: Role | None, span: Span, severity: float, **measurements: float) -> Moment:
    return Moment(
        kind=kind,
        role=role,
        start_s=span[0],
        end_s=span[1],
        severity=round(severity, 2),
        measurements=measurements,
    )
