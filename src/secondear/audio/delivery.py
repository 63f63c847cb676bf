"""How a caller's short utterance sounds: raised or soft, spoken or only hummed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondear.audio.recording import Recording
from secondear.audio.spans import Span
from secondear.audio.spectrum import decibels, spectrum_of
from secondear.audio.timeline import Timeline

_LEAST_REFERENCE_S = 1.0
_MOST_REFERENCE_S = 10.0
_SHORT_SPAN_S = 2.0
_HUM_BANDS = 2  # up to 500 Hz
_HUM_ABOVE_REST_DB = 17


@dataclass(frozen=True, kw_only=True)
class Delivery:
    above_usual_db: float  # 0 where the caller says too little else to compare with
    is_hummed: bool


@dataclass(frozen=True, kw_only=True)
class _SpeechLevels:
    peak_db: float
    above_hum_db: float  # the peak of what a closed mouth does not let out


class CallerVoice:
    """The recording is read only when a delivery is first asked for, which most calls never need."""

    def __init__(self, recording: Recording, speech: Timeline, agent_turns: Timeline) -> None:
        self._recording = recording
        self._speech = speech
        self._agent_turns = agent_turns

    def delivery(self, span: Span) -> Delivery | None:
        levels = [self._levels[part] for part in self._speech.within(*span) if part in self._levels]
        if not levels:
            return None
        peak_db = max(level.peak_db for level in levels)
        above_hum_db = max(level.above_hum_db for level in levels)
        usual_levels_db = [self._levels[part].peak_db for part in self._reference if part in self._levels]
        return Delivery(
            above_usual_db=peak_db - float(np.median(usual_levels_db)) if usual_levels_db else 0.0,
            is_hummed=peak_db - above_hum_db > _HUM_ABOVE_REST_DB,
        )

    @cached_property
    def _reference(self) -> list[Span]:
        """Some of the speech of the caller's ordinary turns."""
        spans = []
        total_s = 0.0
        for start_s, end_s in self._speech.spans:
            if total_s < _MOST_REFERENCE_S and not self._agent_turns.at(start_s):
                spans.append((start_s, end_s))
                total_s += end_s - start_s
        return spans if total_s >= _LEAST_REFERENCE_S else []

    @cached_property
    def _levels(self) -> dict[Span, _SpeechLevels]:
        short_spans = [span for span in self._speech.spans if span[1] - span[0] <= _SHORT_SPAN_S]
        wanted = Timeline(sorted({*short_spans, *self._reference}))
        levels = {}
        for window in self._recording.windows():
            for span in wanted.within(window.start_s, window.end_s):
                samples = window.cut(window.lane("caller"), *span)
                if len(samples) < window.rate_hz // 20:
                    continue
                bands = spectrum_of(samples, window.rate_hz).bands
                levels[span] = _SpeechLevels(
                    peak_db=float(decibels(np.percentile(bands.sum(axis=1), 90))),
                    above_hum_db=float(decibels(np.percentile(bands[:, _HUM_BANDS:].sum(axis=1), 90))),
                )
        return levels
