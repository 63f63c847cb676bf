"""What the caller does on purpose."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from secondear.audio.spans import Span
from secondear.records.errors import InputError

OVER_THE_AGENT = ("barge_in", "backchannel", "side_talk")
KINDS = (*OVER_THE_AGENT, "pause", "correction", "silence")
_USUAL_RATES = {"barge_in": 0.3, "backchannel": 0.3}


@dataclass(frozen=True)
class EventPlan:
    rates: Mapping[str, float]  # for each turn
    cues: Sequence[tuple[int, str]]

    @classmethod
    def parse(cls, rates: Sequence[str], cues: Sequence[str]) -> Self:
        kinds = "|".join(KINDS)
        chances = [
            re.fullmatch(rf"({kinds})=(0?\.\d+|0|1|1\.0*)", text.replace("-", "_"))
            for text in rates
            if text != "none"
        ]
        turns = [re.fullmatch(rf"([1-9]\d{{0,3}}):({kinds})", text.replace("-", "_")) for text in cues]
        if not all([*chances, *turns]):
            raise InputError(
                "Write --event KIND=CHANCE or --cue TURN:KIND, as in barge_in=0.3 or 2:pause. The kinds "
                f"are {', '.join(KINDS)}."
            )
        stated = {match[1]: float(match[2]) for match in chances if match}
        return cls(
            stated if rates or cues else _USUAL_RATES, [(int(match[1]), match[2]) for match in turns if match]
        )

    def at(self, turn: int, chance: random.Random) -> list[str]:
        """Returns the events for this caller turn and the agent's turn before it, with the cues first."""
        drawn = [
            kind for kind in chance.sample(KINDS, len(KINDS)) if chance.random() < self.rates.get(kind, 0)
        ]
        return [kind for number, kind in self.cues if number == turn] + drawn


@dataclass(frozen=True)
class PlannedEvent:
    kind: str
    span_s: Span
    queued_until_s: float = 0.0  # the agent's audio, as the event began
