"""What the caller does on purpose, and how the agent took it."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

import numpy as np

from secondear.audio.spans import Span, joined
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.planned import PLANNED, REACTIONS, THINKING
from secondear.records.score import Assessment, Moment, Score
from secondear.simulation.voice.playback import Playback

OVER_THE_AGENT = ("barge_in", "backchannel", "side_talk")
KINDS = (*OVER_THE_AGENT, "pause", "correction", "silence")
_USUAL_RATES = {"barge_in": 0.3, "backchannel": 0.3}
_STOPPED_S = 0.6  # of silence; a shorter one is a breath
_YIELD_WITHIN_S = 2.0
_REACTION_S = 1.0
_BUFFERED_S = 0.5
_LAST_SOUND_S, _ABRUPT_SHARE = 0.01, 0.5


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
        """For the caller's turn of this number, and the agent's turn before it. Cues come first."""
        drawn = [
            kind for kind in chance.sample(KINDS, len(KINDS)) if chance.random() < self.rates.get(kind, 0)
        ]
        return [kind for number, kind in self.cues if number == turn] + drawn


@dataclass(frozen=True)
class Event:
    kind: str
    span_s: Span
    queued_until_s: float = 0.0  # the agent's audio, as the event began


def corrected(text: str) -> str:
    if number := re.search(r"\d{2,}", text):
        wrong = number[0][:-1] + str((int(number[0][-1]) + 3) % 10)
        return f"{text[: number.start()]}{wrong}, sorry, I mean {text[number.start() :]}"
    return f"{' '.join(text.split()[:3]).rstrip('.,?!')}, no, sorry, let me start again. {text}"


def assessment(
    events: Sequence[Event], agent_speech: Sequence[Span], playback: Playback, end_s: float, key: str
) -> Assessment:
    turns = joined(agent_speech, _STOPPED_S)
    moments = [
        Moment(
            kind=THINKING if one.kind == THINKING else f"planned_{one.kind}",
            role="caller",
            start_s=round(one.span_s[0], 3),
            end_s=round(one.span_s[1], 3),
            measurements=dict(_reaction(one, turns, playback)) if one.span_s[1] < end_s else {},
        )
        for one in events
    ]
    scores = []
    for metric in PLANNED.metrics:
        values = [
            moment.measurements[metric.name] for moment in moments if metric.name in moment.measurements
        ]
        scores.append(
            Score(metric=metric.name, value=fmean(values), reason=f"n = {len(values)}")
            if values
            else Score(
                metric=metric.name,
                status="not_applicable",
                reason="Nothing in this call put that to the test.",
            )
        )
    return Assessment(
        source=PLANNED, input_hash=fingerprint(key), scores=tuple(scores), moments=tuple(moments)
    )


def _reaction(event: Event, turns: Sequence[Span], playback: Playback) -> Iterator[tuple[str, float]]:
    """Nothing, where the agent's turn was ending anyway."""
    start_s, end_s = event.span_s
    if event.kind in ("pause", "silence") and not any(a <= start_s < b for a, b in turns):
        yield REACTIONS[event.kind], float(any(start_s < a < end_s for a, _ in turns))
    if event.kind not in OVER_THE_AGENT or not (
        turn := next((one for one in turns if one[0] <= start_s < one[1]), None)
    ):
        return
    cut_s = next((cut.at_s for cut in playback.cuts if start_s < cut.at_s < turn[1] + _STOPPED_S), None)
    stop_s = min(turn[1], cut_s or turn[1])
    played_out = cut_s is None and event.queued_until_s > start_s + _BUFFERED_S
    if event.kind == "barge_in":
        if not (has_yielded := stop_s - start_s <= _YIELD_WITHIN_S) or not played_out:
            yield REACTIONS[event.kind], float(has_yielded)
            yield from [("yield_time_s", round(stop_s - start_s, 3))] * has_yielded
    elif stop_s > end_s + _REACTION_S:
        yield REACTIONS[event.kind], 0.0
    elif cut_s or (not played_out and _ends_abruptly(playback, turn)):
        yield REACTIONS[event.kind], 1.0


def _ends_abruptly(playback: Playback, turn: Span) -> bool:
    """An agent that streams in real time stops without a `clear`, but in the middle of a sound."""
    sound = np.trim_zeros(playback.between(turn[0], turn[1] + _LAST_SOUND_S), "b")
    return bool(sound[-round(_LAST_SOUND_S * playback.rate_hz) :].std() > _ABRUPT_SHARE * sound.std())
