"""Gives each stretch of a mixed recording's speech to the caller or the agent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from secondear.audio.recording import Recording
from secondear.audio.separation.decoding import likeliest_voices
from secondear.audio.separation.frames import STEP_S, Frames, FrameSample, Labels, speech_frames
from secondear.audio.separation.grouping import NOTICE, UNUSED, group_voices, measured
from secondear.audio.separation.model import VoiceSpace
from secondear.audio.separation.transcript import SPEAKERS, spoken_spans, transcript_costs
from secondear.audio.spans import Span, joined
from secondear.audio.spectrum import FRAME_S, spectrum_of
from secondear.audio.stream import Samples
from secondear.audio.timeline import Timeline
from secondear.audio.voiceprint import voiceprint_of
from secondear.records.conversation import Role, Speakers, Turn
from secondear.records.score import Moment

_LEAST_SPEECH_S = 4.0
_LONGEST_EXCHANGE_S = 15.0  # of speech, in one question and its answer
_CLEAN_CHANGE_PAUSE_S = 0.1
_PHRASE_PAUSE_S = 0.25
_SHORTEST_CHANGE_S = 0.3


class InseparableVoicesError(Exception):
    """Its message says why, in a full sentence."""


@dataclass(frozen=True, kw_only=True)
class Separation:
    speech: list[Moment]
    speakers: Speakers  # by voices alone, whoever speaks first is called the agent
    voiceprints: dict[Role, tuple[float, ...]]


@dataclass(frozen=True, kw_only=True)
class _Voices:
    """What was learned about who is who: from the sound, from a transcript's times, or from both."""

    space: VoiceSpace
    piece_voices: Labels | None
    transcript_spans: dict[Role, list[Span]] | None = None

    def of(self, frames: Frames) -> Labels:
        costs: list[Samples] = []
        if self.piece_voices is not None:
            points = self.space.points if frames is self.space.sample else self.space.locate(frames)
            costs.append(self.space.costs(points, self.piece_voices))
        if self.transcript_spans:
            costs.append(transcript_costs(frames.times_s, self.transcript_spans))
        total = np.sum(costs, axis=0)
        if self.piece_voices is not None and NOTICE in self.piece_voices:
            is_notice = self.piece_voices[self.space.piece_of_frame] == NOTICE
            is_later = frames.times_s > self.space.sample.times_s[is_notice][-1]
            total[is_later, NOTICE] = np.inf
            total[~is_later, :NOTICE] = np.inf
        return likeliest_voices(total, frames.pauses_s)


def separate(recording: Recording, speech: Sequence[Moment], turns: Sequence[Turn]) -> Separation:
    """Raises InseparableVoicesError where neither the sound nor a transcript tells who speaks."""
    timeline = Timeline(moment.span_s for moment in speech)
    sample = FrameSample()
    for frames in _frames(recording, timeline):
        sample.add(frames)
    transcript_spans = spoken_spans(turns, timeline.spans)
    least_s = STEP_S * 2 if transcript_spans else _LEAST_SPEECH_S
    if sample.frames is None or len(sample.frames) * STEP_S < least_s:
        raise InseparableVoicesError(
            "The recording is mixed, and has too little speech to tell voices apart."
        )
    space = VoiceSpace(sample.frames)
    voices = _from_transcript(space, transcript_spans) if transcript_spans else _from_sound(space)

    sample_voices = voices.of(space.sample)
    if sample.is_whole:
        stretches = list(_stretches(space.sample, sample_voices))
    else:
        stretches = [
            part for frames in _frames(recording, timeline) for part in _stretches(frames, voices.of(frames))
        ]
    voiceprints = {
        role: voiceprint_of(space.sample.features[sample_voices == voice])
        for voice, role in enumerate(SPEAKERS)
    }
    return Separation(
        speech=list(_with_roles(speech, dict(stretches))),
        speakers="transcript" if transcript_spans else "voices",
        voiceprints={role: voiceprint for role, voiceprint in voiceprints.items() if voiceprint},
    )


def with_overlaps(speech: Sequence[Moment], overlaps: Sequence[Span]) -> list[Moment]:
    """Both speakers talk wherever there is an overlap. The marks of where one was guessed are dropped."""
    moments = [moment for moment in speech if moment.measurements.get("third_voice")]
    for role in SPEAKERS:
        spoken = [m for m in speech if m.role == role and not m.measurements.get("third_voice")]
        cut_offs_s = {moment.end_s for moment in spoken if moment.measurements.get("cut_off")}
        for start_s, end_s in joined([*(moment.span_s for moment in spoken), *overlaps], _PHRASE_PAUSE_S):
            marks = {"cut_off": True} if end_s in cut_offs_s else {}
            moments.append(Moment(kind="speech", role=role, start_s=start_s, end_s=end_s, measurements=marks))
    return sorted(moments, key=lambda moment: moment.span_s)


def _frames(recording: Recording, speech: Timeline) -> Iterator[Frames]:
    for window in recording.windows():
        runs = [
            (round((start_s - window.start_s) / FRAME_S), round((end_s - window.start_s) / FRAME_S))
            for start_s, end_s in speech.within(window.start_s, window.end_s)
        ]
        if not runs:
            continue
        if frames := speech_frames(spectrum_of(window.mixed(), window.rate_hz), runs, window.start_s):
            yield frames


def _from_sound(space: VoiceSpace) -> _Voices:
    grouping = group_voices(space)
    if grouping is None or not grouping.is_two_voices:
        raise InseparableVoicesError(
            "The recording is mixed, and two voices could not be told apart in it: they sound alike, or only "
            "one side speaks. Record two channels, or give a transcript with speakers and times."
        )
    piece_voices = grouping.piece_voices
    changes = np.count_nonzero(np.diff(piece_voices[piece_voices != NOTICE]))
    if changes < 2 and len(space.sample) * STEP_S > _LONGEST_EXCHANGE_S:
        raise InseparableVoicesError(
            "The recording is mixed, and after its opening only one voice is heard, so the other side may "
            "never have answered. Listen to it, or give a transcript with speakers and times."
        )
    if piece_voices[piece_voices != NOTICE][0] == 1:
        piece_voices = np.where(piece_voices == NOTICE, NOTICE, 1 - piece_voices)
    return _Voices(space=space, piece_voices=piece_voices)


def _from_transcript(space: VoiceSpace, spans: dict[Role, list[Span]]) -> _Voices:
    """The sound settles the edges, if the transcript's two speakers do sound different."""
    piece_costs = space.piece_sums(transcript_costs(space.sample.times_s, spans))
    piece_voices = np.where(piece_costs.any(axis=1), piece_costs.argmin(axis=1), UNUSED)
    grouping = measured(space, piece_voices)
    sound_helps = grouping is not None and grouping.is_two_voices
    return _Voices(space=space, piece_voices=piece_voices if sound_helps else None, transcript_spans=spans)


def _stretches(frames: Frames, voices: Labels) -> Iterator[tuple[Span, int]]:
    """Each unbroken run of one voice."""
    is_start = (np.diff(voices, prepend=UNUSED) != 0) | (frames.pauses_s > _PHRASE_PAUSE_S)
    starts = np.flatnonzero(is_start)
    for first, last in zip(starts, [*starts[1:] - 1, len(voices) - 1], strict=True):
        span = (round(float(frames.times_s[first]), 3), round(float(frames.times_s[last]) + STEP_S, 3))
        yield span, int(voices[first])


def _with_roles(speech: Sequence[Moment], voice_of_stretch: dict[Span, int]) -> Iterator[Moment]:
    """Cuts each moment where the voice changes. Its own two ends stay, since they are the more exact."""
    stretches = Timeline(voice_of_stretch)
    voice = 0
    for moment in speech:
        start_s, end_s = moment.span_s
        marks: dict[str, float] = {}
        inside = stretches.within(start_s, end_s)
        # A lone syllable inside a phrase is far more often a creak or a breath than the other speaker.
        inside = [span for span in inside if span[1] - span[0] >= _SHORTEST_CHANGE_S] or inside
        if inside:  # a sound too faint to have frames stays with the voice before it
            voice = voice_of_stretch[inside[0]]
        for before, after in pairwise(inside):
            if voice_of_stretch[after] == voice:
                continue
            yield _spoken(voice, replace(moment, start_s=start_s, end_s=before[1], measurements=marks))
            marks = {"overlapped": True} if after[0] - before[1] < _CLEAN_CHANGE_PAUSE_S else {}
            start_s = after[0]
            voice = voice_of_stretch[after]
        yield _spoken(voice, replace(moment, start_s=start_s, measurements={**moment.measurements, **marks}))


def _spoken(voice: int, moment: Moment) -> Moment:
    if voice == NOTICE:
        return replace(moment, role="agent", measurements={**moment.measurements, "third_voice": True})
    return replace(moment, role=SPEAKERS[voice])
