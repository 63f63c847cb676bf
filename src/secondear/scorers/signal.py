"""Timing, loudness and defects, measured from the sound alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from secondear.audio.hearing import Hearing, HearingOptions
from secondear.audio.spans import Span, joined, overlap_s
from secondear.audio.turn_taking import dead_air, turn_taking, unanswered
from secondear.records.conversation import Conversation, Role
from secondear.records.fingerprint import fingerprint
from secondear.records.planned import CALLERS_OWN_SILENCES
from secondear.records.score import SIGNAL_DEFECTS, Assessment, Metric, Moment, Score, Source
from secondear.records.settings import Timing
from secondear.scorers.scorer import Subject

# Raise this with any change that alters what is measured, so that stored calls are measured again.
_VERSION = 3

_PER_SPEAKER = (
    Metric(name="response_gap_p50_s", low=0, better="lower"),
    Metric(name="response_gap_p95_s", low=0, better="lower"),
    Metric(name="unanswered_s", low=0, better="lower"),
    Metric(name="barge_ins", low=0),
    Metric(name="ignored_barge_ins", low=0, better="lower"),
    Metric(name="time_to_yield_p50_s", low=0, better="lower"),
    Metric(name="backchannels", low=0),
    Metric(name="false_stops", low=0, better="lower"),
    Metric(name="talk_overs", low=0, better="lower"),
    Metric(name="talk_over_s", low=0, better="lower"),
    Metric(name="agent_talk_ratio", low=0, high=1),
    Metric(name="agent_loudness_lufs"),
    Metric(name="caller_loudness_lufs"),
)
_OF_ALL_SPEECH = (
    Metric(name="dead_air_s", low=0, better="lower"),
    Metric(name="loudness_lufs"),
    *(Metric(name=f"{kind}_s", low=0, better="lower") for kind in SIGNAL_DEFECTS),
)
_MIXED = "Both voices are on one channel, so who spoke when is unknown. Record one speaker per channel."
_NO_SPEECH = "No speech was found."
_QUIETEST_LUFS = -55


@dataclass(frozen=True)
class SignalMeasures:
    timing: Timing
    options: HearingOptions = field(default_factory=HearingOptions)

    @cached_property
    def source(self) -> Source:
        return Source(
            kind="measure",
            name="signal",
            fingerprint=fingerprint(
                "signal",
                _VERSION,
                self.timing.model_dump(),
                self.options.screens_off,
                bool(self.options.overlap_model),
            ),
            metrics=(
                Metric(name="duration_s", low=0),
                Metric(name="speech_s", low=0),
                *_PER_SPEAKER,
                *_OF_ALL_SPEECH,
            ),
        )

    def input_hash(self, conversation: Conversation) -> str | None:
        return conversation.recording_and_words_hash

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        hearing = subject.hearing
        # A simulated caller's own delay is never the agent's fault.
        own = joined((m.span_s for m in subject.scored.moments if m.kind in CALLERS_OWN_SILENCES), 0.0)
        silences = [
            m
            for m in dead_air(hearing.speech, self.timing)
            if m.duration_s - overlap_s(own, *m.span_s) > self.timing.dead_air_s
        ]
        moments = [*hearing.speech, *hearing.defects, *hearing.line_sounds, *silences]
        moments += turn_taking(hearing.speech, self.timing)
        scores = [
            Score(metric="duration_s", value=hearing.duration_s),
            Score(metric="speech_s", value=_total_s(joined((m.span_s for m in hearing.speech), 0.0))),
        ]
        if obstacle := _obstacle(hearing):
            scores += [Score(metric=m.name, status="cannot_tell", reason=obstacle) for m in _PER_SPEAKER]
        else:
            scores += _per_speaker(hearing, moments)
        if hearing.speech:
            scores += _of_all_speech(hearing, moments)
        else:
            scores += [Score(metric=m.name, status="cannot_tell", reason=_NO_SPEECH) for m in _OF_ALL_SPEECH]
        return Assessment(
            source=self.source,
            input_hash=input_hash,
            scores=tuple(scores),
            moments=tuple(sorted(moments, key=lambda moment: moment.span_s)),
            details={
                "layout": hearing.layout,
                "warnings": [*subject.recording.warnings, *filter(None, [obstacle]), *_too_quiet(hearing)],
            },
        )


def _obstacle(hearing: Hearing) -> str | None:
    """Why the speakers cannot be measured apart, if so."""
    if not hearing.speech:
        return _NO_SPEECH
    if hearing.layout == "mixed":
        return _MIXED
    for role in ("caller", "agent"):
        if not _spans(hearing, role):
            return f"No speech was found on the {role}'s channel, so turn-taking was not measured."
    return None


def _too_quiet(hearing: Hearing) -> list[str]:
    if any(level < _QUIETEST_LUFS for level in hearing.loudness_lufs.values()):
        return [f"Speech is under {_QUIETEST_LUFS} LUFS, too quiet to time exactly. Record it louder."]
    return []


def _per_speaker(hearing: Hearing, moments: Sequence[Moment]) -> Iterator[Score]:
    gaps, barge_ins, backchannels, talk_overs = (
        [m for m in moments if m.kind == kind]
        for kind in ("response_gap", "barge_in", "backchannel", "talk_over")
    )
    gaps_s = [gap.duration_s for gap in gaps]
    yields_s = [m.measurements["time_to_yield_s"] for m in barge_ins if m.measurements["yielded"]]
    agent_s, caller_s = _total_s(_spans(hearing, "agent")), _total_s(_spans(hearing, "caller"))
    yield percentile_score("response_gap_p50_s", gaps_s, 50, "The agent never answered the caller.")
    yield percentile_score("response_gap_p95_s", gaps_s, 95, "The agent never answered the caller.")
    yield percentile_score("time_to_yield_p50_s", yields_s, 50, "The agent never stopped for a barge-in.")
    waits = tuple(unanswered(hearing.speech, hearing.duration_s))
    yield Score(metric="unanswered_s", value=_total_s([wait.span_s for wait in waits]), moments=waits)
    values = {
        "barge_ins": len(barge_ins),
        "ignored_barge_ins": len(barge_ins) - len(yields_s),
        "backchannels": len(backchannels),
        "false_stops": sum(m.measurements["false_stop"] for m in backchannels),
        "talk_overs": len(talk_overs),
        "talk_over_s": sum(m.measurements["overlap_s"] for m in talk_overs),
        "agent_talk_ratio": agent_s / (agent_s + caller_s),
        "agent_loudness_lufs": hearing.loudness_lufs["agent"],
        "caller_loudness_lufs": hearing.loudness_lufs["caller"],
    }
    yield from (Score(metric=name, value=round(float(value), 3)) for name, value in values.items())


def _of_all_speech(hearing: Hearing, moments: Sequence[Moment]) -> Iterator[Score]:
    powers = [10 ** (level / 10) for level in hearing.loudness_lufs.values()]
    weights = [_total_s(_spans(hearing, role)) for role in hearing.loudness_lufs]
    yield Score(
        metric="loudness_lufs", value=round(float(10 * np.log10(np.average(powers, weights=weights))), 1)
    )
    for kind in ("dead_air", *SIGNAL_DEFECTS):
        yield Score(
            metric=f"{kind}_s", value=_total_s(joined((m.span_s for m in moments if m.kind == kind), 0.0))
        )


def percentile_score(metric: str, values: Sequence[float], percent: int, if_none: str) -> Score:
    if not values:
        return Score(metric=metric, status="not_applicable", reason=if_none)
    return Score(
        metric=metric, value=round(float(np.percentile(values, percent)), 3), reason=f"n = {len(values)}"
    )


def _spans(hearing: Hearing, role: Role | None) -> list[Span]:
    return [moment.span_s for moment in hearing.speech if moment.role == role]


def _total_s(spans: Sequence[Span]) -> float:
    return round(sum((end_s - start_s for start_s, end_s in spans), 0.0), 3)
