"""The judge that needs no key: three dimensions from the sound and the timing. It hears no words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median

import numpy as np

from secondear.records.fingerprint import fingerprint
from secondear.records.score import Assessment, Metric, Moment, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.scorers.clarity import clarity_score
from secondear.scorers.scorer import Need, Subject
from secondear.scorers.signal import SignalMeasures

_VERSION = 2
_POINTS = (5, 4, 3, 2, 1)
# The seconds that earn each of those points.
_GAP_S = (0.8, 1.4, 2.2, 3.2, 5.0)
_YIELD_S = (0.5, 1.0, 1.5, 2.2, 3.0)
_OVERLAP_S = (0.0, 0.4, 0.8, 1.5, 3.0)
_FALSE_STOP_POINTS = 2.0


@dataclass(frozen=True)
class _Rating:
    points: float
    behaviour: str  # what the agent did, such as "did not stop when interrupted"


@dataclass(frozen=True)
class BuiltinJudge:
    measures: SignalMeasures

    needs = (Need.AUDIO, Need.MEASURES)

    @cached_property
    def source(self) -> Source:
        dimensions = ("audio_clarity", "responsiveness", "interruption_handling")
        return Source(
            kind="judge",
            name="builtin",
            fingerprint=fingerprint("builtin", _VERSION, self.measures.source.fingerprint),
            metrics=tuple(Metric(name=name, low=1, high=5, better="higher") for name in dimensions),
        )

    def input_hash(self, scored: ScoredConversation) -> str | None:
        return self.measures.input_hash(scored)

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        scores = (clarity_score(subject), _responsiveness(subject.scored), _interruptions(subject.scored))
        return Assessment(source=self.source, input_hash=input_hash, scores=scores)


def _measure(scored: ScoredConversation, metric: str) -> Score:
    return next(score for score in scored.measures if score.metric == metric)


def _responsiveness(scored: ScoredConversation) -> Score:
    waits = _measure(scored, "unanswered_s").moments
    agent_spoke = any((moment.kind, moment.role) == ("speech", "agent") for moment in scored.moments)
    if waits and not agent_spoke:
        return Score(metric="responsiveness", value=1, reason="The agent never spoke.", moments=waits)
    timing = _measure(scored, "response_gap_p50_s")
    if timing.status == "cannot_tell":
        return Score(metric="responsiveness", status="cannot_tell", reason=timing.reason)
    gaps = [moment for moment in scored.moments if moment.kind == "response_gap"]
    gaps += waits
    if not gaps:
        return Score(metric="responsiveness", status="not_applicable", reason="There was no reply to time.")
    median_s = median(gap.duration_s for gap in gaps)
    slowest = max(gaps, key=lambda gap: gap.duration_s)
    return Score(
        metric="responsiveness",
        value=_overall([_points(gap.duration_s, _GAP_S) for gap in gaps]),
        reason=f"The caller's median wait was {median_s:.1f} s (n = {len(gaps)}), "
        f"and the longest was {slowest.duration_s:.1f} s.",
        moments=(slowest,),
    )


def _interruptions(scored: ScoredConversation) -> Score:
    barge_ins = _measure(scored, "barge_ins")
    if barge_ins.status != "scored":
        return Score(metric="interruption_handling", status="cannot_tell", reason=barge_ins.reason)
    events = [moment for moment in scored.moments if moment.kind in ("barge_in", "backchannel", "talk_over")]
    if not events:
        return Score(metric="interruption_handling", status="not_applicable", reason="Nobody interrupted.")
    worst_first = sorted(events, key=lambda event: _rate_event(event).points)
    ratings = [_rate_event(event) for event in worst_first]
    among = f", the worst of {len(events)} overlaps" if len(events) > 1 else ""
    return Score(
        metric="interruption_handling",
        value=_overall([rating.points for rating in ratings]),
        reason=f"The agent {ratings[0].behaviour}{among}.",
        moments=tuple(worst_first[:3]),
    )


def _rate_event(event: Moment) -> _Rating:
    measurements = event.measurements
    if event.kind == "talk_over":
        overlap_s = measurements["overlap_s"]
        return _Rating(_points(overlap_s, _OVERLAP_S), f"talked over the caller for {overlap_s:.1f} s")
    if event.kind == "backchannel" and measurements["false_stop"]:
        return _Rating(_FALSE_STOP_POINTS, "stopped for a mere acknowledgement")
    if event.kind == "backchannel":
        return _Rating(5, "rightly talked on through an acknowledgement")
    if measurements["yielded"]:
        yield_s = measurements["time_to_yield_s"]
        return _Rating(_points(yield_s, _YIELD_S), f"took {yield_s:.1f} s to stop")
    return _Rating(1, "did not stop when interrupted")


def _points(seconds: float, anchors_s: Sequence[float]) -> float:
    return float(np.interp(seconds, anchors_s, _POINTS))


def _overall(points: Sequence[float]) -> float:
    """The worst moment weighs a third, as it does more than its share for a caller."""
    return round((2 * fmean(points) + min(points)) / 3, 2)
