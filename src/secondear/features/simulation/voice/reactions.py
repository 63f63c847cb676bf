"""How the agent reacted to the caller's planned events."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from secondear.audio.spans import Span, joined
from secondear.features.simulation.voice.events import OVER_THE_AGENT, PlannedEvent
from secondear.features.simulation.voice.playback import Playback
from secondear.records.fingerprint import fingerprint
from secondear.records.planned import PLANNED, REACTIONS, THINKING
from secondear.records.score import Assessment, Moment, Score

_STOPPED_S = 0.6  # of silence; a shorter one is a breath
_YIELD_WITHIN_S = 2.0
_REACTION_S = 1.0
_BUFFERED_S = 0.5
_LAST_SOUND_S = 0.01
_ABRUPT_SHARE = 0.5


def assessment(
    events: Sequence[PlannedEvent], agent_speech: Sequence[Span], playback: Playback, end_s: float, key: str
) -> Assessment:
    turns = joined(agent_speech, _STOPPED_S)
    moments = [
        Moment(
            kind=THINKING if event.kind == THINKING else f"planned_{event.kind}",
            role="caller",
            start_s=round(event.span_s[0], 3),
            end_s=round(event.span_s[1], 3),
            measurements=dict(_reaction(event, turns, playback)) if event.span_s[1] < end_s else {},
        )
        for event in events
    ]
    scores = []
    for metric in PLANNED.metrics:
        values = [
            moment.measurements[metric.name] for moment in moments if metric.name in moment.measurements
        ]
        if values:
            scores.append(Score(metric=metric.name, value=fmean(values), reason=f"n = {len(values)}"))
        else:
            reason = "Nothing in this call put that to the test."
            scores.append(Score(metric=metric.name, status="not_applicable", reason=reason))
    return Assessment(
        source=PLANNED, input_hash=fingerprint(key), scores=tuple(scores), moments=tuple(moments)
    )


def _reaction(event: PlannedEvent, turns: Sequence[Span], playback: Playback) -> Iterator[tuple[str, float]]:
    """Yields measurements of the agent's reaction. There are none if its turn was ending anyway."""
    start_s, end_s = event.span_s
    turn = next((span for span in turns if span[0] <= start_s < span[1]), None)
    if event.kind in ("pause", "silence") and not turn:
        yield REACTIONS[event.kind], float(any(start_s < began_s < end_s for began_s, _ in turns))
    if event.kind not in OVER_THE_AGENT or not turn:
        return
    cut_s = next((cut.at_s for cut in playback.cuts if start_s < cut.at_s < turn[1] + _STOPPED_S), None)
    stop_s = min(turn[1], cut_s or turn[1])
    played_out = cut_s is None and event.queued_until_s > start_s + _BUFFERED_S
    if event.kind == "barge_in":
        if stop_s - start_s > _YIELD_WITHIN_S:
            yield REACTIONS[event.kind], 0.0
        elif not played_out:
            yield REACTIONS[event.kind], 1.0
            yield "yield_time_s", round(stop_s - start_s, 3)
    elif stop_s > end_s + _REACTION_S:
        yield REACTIONS[event.kind], 0.0
    elif cut_s or (not played_out and _ends_abruptly(playback, turn)):
        yield REACTIONS[event.kind], 1.0


def _ends_abruptly(playback: Playback, turn: Span) -> bool:
    """An agent that streams in real time stops without a `clear`, but in the middle of a sound."""
    sound = np.trim_zeros(playback.between(turn[0], turn[1] + _LAST_SOUND_S), "b")
    return bool(sound[-round(_LAST_SOUND_S * playback.rate_hz) :].std() > _ABRUPT_SHARE * sound.std())
