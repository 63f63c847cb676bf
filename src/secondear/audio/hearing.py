"""One pass over a recording: its layout, each speaker's speech, and its signal defects."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from secondear.audio.echo import find_echo
from secondear.audio.layout import balance_counts, is_mixed
from secondear.audio.line_sounds import find_line_sounds, merge_line_sounds
from secondear.audio.loudness import LUFS_OFFSET_DB, weighted_power
from secondear.audio.recording import Recording
from secondear.audio.screens import find_defects, merge_defects
from secondear.audio.screens.voice import Voice
from secondear.audio.separation.overlaps import find_overlaps
from secondear.audio.separation.speakers import InseparableVoicesError, separate, with_overlaps
from secondear.audio.spans import Run, joined, overlap_s
from secondear.audio.spectrum import FRAME_S, Spectrum, decibels, spectrum_of
from secondear.audio.speech import find_sounds, find_speech
from secondear.audio.voiceprint import VoiceSample
from secondear.records.conversation import Role, Speakers, Turn, other_side
from secondear.records.score import Moment

_PHRASE_PAUSE_FRAMES = 25
_BACKGROUND_BELOW_VOICE_DB = 22
_SENTENCE_S = 1.2
_CUT_OFF_WITHIN_DB = 16


@dataclass(frozen=True, kw_only=True)
class HearingOptions:
    screens_off: tuple[str, ...] = ()
    overlap_model: Path | None = None  # finds where two voices of a mixed recording speak at once


@dataclass(frozen=True, kw_only=True)
class Hearing:
    duration_s: float
    layout: Literal["split", "mixed"]
    speech: list[Moment]
    defects: list[Moment]
    loudness_lufs: dict[Role | None, float]
    line_sounds: list[Moment]  # tones and hold music
    speakers: Speakers | None  # how the roles of the speech are known; None if it has no roles
    why_not_separated: str | None = None  # in a full sentence, for a mixed recording without roles
    has_overlaps: bool  # whether two voices at once would have been noticed
    voiceprints: Mapping[Role, tuple[float, ...]] = field(default_factory=dict)

    def swapped(self) -> Self:
        """The same recording, with the caller and the agent exchanged."""
        return replace(
            self,
            speech=_swapped(self.speech),
            defects=_swapped(self.defects),
            line_sounds=_swapped(self.line_sounds),
            loudness_lufs={
                other_side(role) if role else None: level for role, level in self.loudness_lufs.items()
            },
            voiceprints={other_side(role): voiceprint for role, voiceprint in self.voiceprints.items()},
        )


def _swapped(moments: Sequence[Moment]) -> list[Moment]:
    return [
        replace(moment, role=other_side(moment.role))
        if moment.role and not moment.measurements.get("third_voice")
        else moment
        for moment in moments
    ]


@dataclass(frozen=True, kw_only=True)
class _Phrase:
    start_s: float
    end_s: float
    peak_db: float
    energy: float
    cut_off: bool  # it ends at full voice, as speech that dies away never does


def hear(recording: Recording, options: HearingOptions, turns: Sequence[Turn] = ()) -> Hearing:
    hearing, whole_call_mixed = _hear(recording, options, mixed=None)
    # The layout was guessed from the first window; the rare wrong guess costs a second pass.
    if whole_call_mixed != (hearing.layout == "mixed"):
        hearing, _ = _hear(recording, options, mixed=whole_call_mixed)
    if hearing.layout == "mixed" and hearing.speech:
        return _separated(hearing, recording, options, turns)
    return hearing


def _separated(
    hearing: Hearing, recording: Recording, options: HearingOptions, turns: Sequence[Turn]
) -> Hearing:
    try:
        separation = separate(recording, hearing.speech, turns)
    except InseparableVoicesError as error:
        return replace(hearing, why_not_separated=str(error))
    speech = separation.speech
    if options.overlap_model:
        spans = [moment.span_s for moment in speech]
        speech = with_overlaps(speech, find_overlaps(recording, spans, options.overlap_model))
    return replace(
        hearing,
        speech=speech,
        speakers=separation.speakers,
        has_overlaps=options.overlap_model is not None,
        voiceprints=separation.voiceprints,
    )


def _hear(recording: Recording, options: HearingOptions, mixed: bool | None) -> tuple[Hearing, bool]:
    """Returns the hearing, and whether the call as a whole proved to be mixed.

    If `mixed` is None, the first window decides how the call is heard.
    """
    phrases: dict[Role | None, list[_Phrase]] = defaultdict(list)
    defects: list[Moment] = []
    line_sounds: list[Moment] = []
    voice_samples: dict[Role, VoiceSample] = defaultdict(VoiceSample)
    balance = None
    for window in recording.windows():
        spectra = {role: spectrum_of(lane, window.rate_hz) for role, lane in window.lanes.items()}
        if len(spectra) == 2:
            counts = balance_counts(*spectra.values())
            balance = counts if balance is None else balance + counts
            mixed = is_mixed(balance) if mixed is None else mixed
            if mixed:
                spectra = {None: spectrum_of(window.mixed(), window.rate_hz)}
        speakers = dict(_voices(spectra))
        for role, voice in speakers.items():
            phrases[role] += _phrases(voice.spectrum, voice.speech, window.start_s)
            if role and voice.speech:
                voice_samples[role].add(voice)
        defects += find_defects(speakers, window.start_s, options.screens_off)
        line_sounds += find_line_sounds(speakers, window.start_s)
    phrases = {role: _outside(line_sounds, role, spoken) for role, spoken in phrases.items()}
    voices = {role: _foreground(spoken) for role, spoken in phrases.items() if spoken}
    moments = [moment for role, spoken in voices.items() for moment in _speech_moments(role, spoken)]
    hearing = Hearing(
        duration_s=round(window.end_s, 3),
        layout="mixed" if None in spectra else "split",
        speech=sorted(moments, key=lambda moment: moment.span_s),
        defects=merge_defects(defects),
        line_sounds=merge_line_sounds(line_sounds),
        speakers=None if None in spectra else "channels",
        has_overlaps=None not in spectra,
        voiceprints={
            role: voiceprint for role, sample in voice_samples.items() if (voiceprint := sample.voiceprint())
        },
        loudness_lufs={role: _loudness_lufs(spoken) for role, spoken in voices.items()},
    )
    if balance is None:  # there is only one lane
        return hearing, None in window.lanes
    return hearing, is_mixed(balance)


def _voices(spectra: dict[Role | None, Spectrum]) -> Iterator[tuple[Role | None, Voice]]:
    """Both channels are treated alike, so that their roles can be exchanged afterwards."""
    sounds = {}
    for role, spectrum in spectra.items():
        other = next((other for other in spectra.values() if other is not spectrum), None)
        sounds[role] = find_sounds(spectrum, find_echo(spectrum, other) if other else None)
    for role, spectrum in spectra.items():
        own_sounds = sounds[role]
        other_sounds = sounds[other_side(role)] if role else None
        speech = find_speech(own_sounds, other_sounds.talking if other_sounds else None) if own_sounds else []
        yield role, Voice(spectrum=spectrum, speech=joined(speech, _PHRASE_PAUSE_FRAMES))


def _phrases(spectrum: Spectrum, speech: list[Run], offset_s: float) -> Iterator[_Phrase]:
    power = weighted_power(spectrum)
    for start, end in speech:
        peak_db = float(decibels(np.percentile(power[start:end], 90)))
        yield _Phrase(
            start_s=round(offset_s + start * FRAME_S, 3),
            end_s=round(offset_s + end * FRAME_S, 3),
            peak_db=peak_db,
            cut_off=bool(decibels(power[max(start, end - 3) : end].max()) > peak_db - _CUT_OFF_WITHIN_DB),
            energy=float(power[start:end].sum()) * FRAME_S,
        )


def _outside(line_sounds: Sequence[Moment], role: Role | None, phrases: list[_Phrase]) -> list[_Phrase]:
    """Drops the phrases that are really notes or tones."""
    spans = [sound.span_s for sound in line_sounds if sound.role == role]
    return [p for p in phrases if overlap_s(spans, p.start_s, p.end_s) < 0.7 * (p.end_s - p.start_s)]


def _foreground(phrases: list[_Phrase]) -> list[_Phrase]:
    """Drops phrases far quieter than the speaker's voice, such as a television or a faint echo."""
    ordered = sorted(phrases, key=lambda phrase: phrase.peak_db)
    elapsed_s = np.cumsum([phrase.end_s - phrase.start_s for phrase in ordered])
    usual_db = ordered[np.searchsorted(elapsed_s, 0.7 * elapsed_s[-1])].peak_db
    faintest_db = usual_db - _BACKGROUND_BELOW_VOICE_DB
    return [p for p in phrases if p.peak_db > faintest_db - (8 if p.end_s - p.start_s > _SENTENCE_S else 0)]


def _speech_moments(role: Role | None, phrases: list[_Phrase]) -> list[Moment]:
    spans = joined([(phrase.start_s, phrase.end_s) for phrase in phrases], _PHRASE_PAUSE_FRAMES * FRAME_S)
    cut_offs = {phrase.end_s: {"cut_off": True} for phrase in phrases if phrase.cut_off}
    return [
        Moment(kind="speech", role=role, start_s=a, end_s=b, measurements=cut_offs.get(b, {}))
        for a, b in spans
    ]


def _loudness_lufs(phrases: list[_Phrase]) -> float:
    power = sum(phrase.energy for phrase in phrases) / sum(p.end_s - p.start_s for p in phrases)
    return round(float(decibels(power)) + LUFS_OFFSET_DB, 1)
