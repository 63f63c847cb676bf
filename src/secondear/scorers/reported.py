"""What the platform's own log says about a call. It is shown apart, and never mixed with measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from secondear.audio.dialogue import ramp
from secondear.audio.spans import Span, distances_s
from secondear.records.conversation import Role, Turn
from secondear.records.fingerprint import fingerprint
from secondear.records.score import Assessment, Metric, Moment, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.records.settings import Timing
from secondear.scorers.scorer import Need, Subject
from secondear.scorers.setup import ScorerSetup
from secondear.scorers.signal_scores import percentile_score

_VERSION = 3
_TOLERATED_SHARE = 0.05
_TOLERATED_S = 1.0  # logs often hold whole seconds
_TOLERATED_OFFSET_S = 0.5
_SHIFTS_S = np.arange(-5, 5, 0.02)
_EDGE_ERROR_S = 0.25
_LEAST_FITTING_SHARE = 0.8
_FEWEST_TURNS = 2
_FEWEST_EDGES = 4


@dataclass(frozen=True)
class ReportedFigures:
    timing: Timing

    needs = (Need.WORDS, Need.MEASURES)

    @classmethod
    def of(cls, setup: ScorerSetup) -> Self:
        return cls(setup.settings.timing)

    @cached_property
    def source(self) -> Source:
        return Source(
            kind="measure",
            name="reported",
            fingerprint=fingerprint("reported", _VERSION, self.timing.slow_response_s),
            metrics=(
                Metric(name="reported_response_gap_p50_s", low=0, better="lower"),
                Metric(name="suspect_duration", low=0, high=1, better="lower"),
                Metric(name="suspect_offset", low=0, high=1, better="lower"),
            ),
        )

    def input_hash(self, scored: ScoredConversation) -> str | None:
        conversation = scored.conversation
        is_timed = any(turn.start_s is not None for turn in conversation.turns)
        if conversation.reported_duration_s is None and not is_timed:
            return None
        times = [(turn.role, turn.start_s, turn.end_s) for turn in conversation.turns]
        heard = [stored.input_hash for stored in scored.assessments if stored.source.name == "signal"]
        waits_s = [turn.wait_s for turn in conversation.turns if turn.wait_s is not None]
        return fingerprint(times, conversation.reported_duration_s, heard, *waits_s)

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        conversation = subject.scored.conversation
        heard_s = subject.scored.scores.get("duration_s")
        scores = []
        numbered, warnings = _timed_turns(conversation.turns, heard_s)
        turns = list(numbered.values())
        gaps = _logged_gaps(numbered)
        if turns:
            gaps_s = [end_s - start_s for start_s, end_s in gaps.values()]
            median = percentile_score("reported_response_gap_p50_s", gaps_s, 50, "The log times no reply.")
            scores.append(replace(median, moments=self._slow_replies(gaps, subject.scored)))
        if heard_s and (stated_s := conversation.reported_duration_s) is not None:
            suspect = abs(heard_s - stated_s) > max(_TOLERATED_S, _TOLERATED_SHARE * stated_s)
            reason = f"The recording lasts {heard_s:.1f} s, and its metadata says {stated_s:.1f} s."
            scores.append(Score(metric="suspect_duration", value=float(suspect), reason=reason))
            if suspect:
                warnings.append(
                    f"Suspect recording. {reason} Its sample rate may be wrong, and its timing too."
                )
        if subject.scored.layout == "split" and (offset := _offset_score(turns, subject.scored.moments)):
            scores.append(offset)
            if offset.value:
                warnings.append(
                    f"Suspect recording. {offset.reason} Its gaps and overlaps may be the recorder's."
                )
        return Assessment(
            source=self.source, input_hash=input_hash, scores=tuple(scores), details={"warnings": warnings}
        )

    def _slow_replies(self, gaps: Mapping[int, Span], scored: ScoredConversation) -> tuple[Moment, ...]:
        """Returns the log's long gaps as faults, unless the recording gave the gaps as they were heard."""
        if "response_gap_p50_s" in scored.scores:
            return ()
        limit_s = self.timing.slow_response_s
        return tuple(
            Moment(
                kind="response_gap",
                role="agent",
                start_s=start_s,
                end_s=end_s,
                turn=None if scored.conversation.transcription else number,
                severity=round(ramp(end_s - start_s, limit_s, 4 * limit_s), 2),
                measurements={"reported": True},
            )
            for number, (start_s, end_s) in gaps.items()
            if round(end_s - start_s, 3) > limit_s
        )


def _timed_turns(turns: Sequence[Turn], heard_s: float | None) -> tuple[dict[int, Turn], list[str]]:
    """Returns the speakers' turns by number, and a warning for each whose times cannot be right."""
    numbered = {}
    warnings = []
    first_with_times: dict[tuple[Role | None, float | None, float], int] = {}
    for number, turn in enumerate(turns):
        if heard_s and turn.start_s and turn.start_s > heard_s + _TOLERATED_S:
            warnings.append(
                f"Turn {number + 1} starts at {turn.start_s:g} s, after the recording ends; not timed."
            )
        elif turn.role in ("caller", "agent") and (turn.text or turn.end_s):
            first = number
            if turn.end_s:
                first = first_with_times.setdefault((turn.role, turn.start_s, turn.end_s), number)
            if number - first > 1:
                # Neighbours may share times, but these are stale and would make a quick reply seem slow.
                warnings.append(f"Turn {number + 1} repeats the times of turn {first + 1}; not timed.")
            else:
                numbered[number] = turn
    return numbered, warnings


def _logged_gaps(numbered: Mapping[int, Turn]) -> dict[int, Span]:
    """Returns the gap before each reply, by the reply's number."""
    gaps = {
        number: (turn.end_s, reply.start_s)
        for (_, turn), (number, reply) in pairwise(numbered.items())
        if (turn.role, reply.role) == ("caller", "agent")
        and turn.end_s is not None
        and reply.start_s is not None
        and reply.start_s >= turn.end_s
    }
    for (_, turn), (number, reply) in pairwise(numbered.items()):
        # A log that gives turns no end may still state the wait.
        if turn.role == "caller" and turn.end_s is None and reply.wait_s and reply.start_s is not None:
            start_s = max(0.0, reply.start_s - reply.wait_s)
            gaps[number] = (start_s, start_s + reply.wait_s)
    return gaps


def _offset_score(turns: Sequence[Turn], moments: Sequence[Moment]) -> Score | None:
    """A log whose clock is off shifts both speakers alike. A faulty recorder shifts only one."""
    agent_s = _shift_s(turns, moments, "agent")
    caller_s = _shift_s(turns, moments, "caller")
    if agent_s is None or caller_s is None:
        return None
    reason = f"The agent is heard {agent_s:+z.1f} s from its logged times, and the caller {caller_s:+z.1f} s."
    is_suspect = abs(agent_s - caller_s) >= _TOLERATED_OFFSET_S
    return Score(metric="suspect_offset", value=float(is_suspect), reason=reason)


def _shift_s(turns: Sequence[Turn], moments: Sequence[Moment], role: Role) -> float | None:
    """By how much all of a speaker's turns are heard after their logged times, if one shift fits them all."""
    logged = [turn for turn in turns if turn.role == role]
    heard = np.array([m.span_s for m in moments if (m.kind, m.role) == ("speech", role)])
    if len(logged) < _FEWEST_TURNS or not len(heard):
        return None
    edges = [(turn.start_s, heard[:, 0]) for turn in logged if turn.start_s is not None]
    edges += [(turn.end_s, heard[:, 1]) for turn in logged if turn.end_s is not None]
    if len(edges) < _FEWEST_EDGES:
        return None
    errors_s = np.array([_nearest_s(time_s + _SHIFTS_S, heard_s) for time_s, heard_s in edges])
    best = np.minimum(errors_s, _EDGE_ERROR_S).mean(axis=0).argmin()
    fits = (errors_s[:, best] < _EDGE_ERROR_S).mean() >= _LEAST_FITTING_SHARE
    return float(_SHIFTS_S[best]) if fits else None


def _nearest_s(times_s: NDArray[np.float64], edges_s: NDArray[np.float64]) -> NDArray[np.float64]:
    return distances_s(times_s, list(zip(edges_s, edges_s, strict=True)))
