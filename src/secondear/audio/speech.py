"""Where one channel holds speech: gated by energy, confirmed by a network, edges placed by energy."""

from dataclasses import dataclass

import numpy as np

from secondear.audio.echo import Echo
from secondear.audio.silero import speech_probability
from secondear.audio.spans import Mask, Run, joined, mask_of, runs
from secondear.audio.spectrum import BIN_HZ, Spectrum, power_ratio, spread
from secondear.audio.stream import Samples

_OVER_FLOOR = 3.0
_OVER_ECHO = 4.0
_QUIETEST_DBFS = -88
_GATE_BELOW_LOUDEST_DB = -26
_EDGE_BELOW_PEAK_DB = -35
_PEAK_REACH_FRAMES = 60
_EDGE_REACH_FRAMES = 30
_EDGE_EVIDENCE = 3.5  # a log likelihood ratio that steady noise seldom reaches
_SHORTEST_SOUND_FRAMES = 3
_CONSONANT_FRAMES = 12
_CLOSURE_FRAMES = 8  # the silence inside a word, before a "t" or a "k"
_SHORTEST_SPEECH_FRAMES = 6
_LEAD_FRAMES = 10
_TRAIL_FRAMES = 5
_NETWORK_DBFS = -32  # the level at which it best tells words from other noises
_SURE = 0.5
_AS_LONE_WORD = 0.35
_LIKELY = 0.25
_AS_LISTENER = 0.1
_WORD_FRAMES = range(15, 100)
_SYLLABLE_GAP_FRAMES = 25
_SYLLABLE_BELOW_SPEECH_DB = -26
_LONGEST_DOUBT_FRAMES = 70
_LONG_SOUND_FRAMES = 150
_LOWEST_TONE_HZ = 330


@dataclass(frozen=True, kw_only=True)
class Sounds:
    """The sounds on one channel that may be speech, and what the network makes of each frame."""

    spectrum: Spectrum
    runs: list[Run]
    probability: Samples
    power: Samples  # above the background
    background: Samples
    faintest: Samples  # the least power that counts as the edge of a word
    loudest: float

    @property
    def talking(self) -> Mask:
        """Roughly where this channel's speaker talks."""
        return mask_of(joined(runs(self.probability >= _SURE), _SYLLABLE_GAP_FRAMES), len(self.power))


def find_sounds(spectrum: Spectrum, echo: Echo | None) -> Sounds | None:
    """Returns None for a channel that holds nothing but its steady background."""
    echo_power = _OVER_ECHO * echo.bands if echo else 0
    background = _OVER_FLOOR * spectrum.floor + echo_power
    power = np.maximum(spectrum.bands - background, 0).sum(axis=1)
    faintest = np.maximum(
        spread(power, _PEAK_REACH_FRAMES) * power_ratio(_EDGE_BELOW_PEAK_DB), power_ratio(_QUIETEST_DBFS)
    )
    sounds = _sounds(power, faintest, background.sum(axis=1))
    if not sounds:
        return None
    loudest = float(np.percentile(power[mask_of(sounds, len(power))], 95))
    # Leaving quiet sounds out of the network's input is most of the time saved.
    gate = loudest * power_ratio(_GATE_BELOW_LOUDEST_DB)
    sounds = [
        (a, b) for a, b in sounds if power[a:b].max() > (gate if b - a < _SYLLABLE_GAP_FRAMES else gate / 3)
    ]
    # An edge may take in a soft consonant, but must not creep into a tone or into music.
    faintest[mask_of([(a, b) for a, b in sounds if b - a > _CONSONANT_FRAMES], len(power))] = np.inf
    sounds = [(a, b) for a, b in sounds if not _is_tone(spectrum.bins[a:b])]
    padded = [(max(0, start - _LEAD_FRAMES), min(len(power), end + _TRAIL_FRAMES)) for start, end in sounds]
    gain = np.sqrt(power_ratio(_NETWORK_DBFS) / loudest)
    return Sounds(
        spectrum=spectrum,
        runs=sounds,
        probability=speech_probability(spectrum, joined(padded, 0), gain),
        power=power,
        background=spectrum.floor + echo_power,
        faintest=faintest,
        loudest=loudest,
    )


def find_speech(sounds: Sounds, listening: Mask | None = None) -> list[Run]:
    """`listening` marks the frames in which a short acknowledgement is to be expected."""
    spectrum = sounds.spectrum
    power = sounds.power
    probability = sounds.probability.copy()
    for start, end in joined(sounds.runs, _SYLLABLE_GAP_FRAMES):
        # The network doubts a lone "yeah" or "mm-hm", so a loud, pitched sound needs less of its word.
        lone_word = end - start in _WORD_FRAMES and power[start:end].max() > sounds.loudest * power_ratio(-12)
        needed = (
            _AS_LISTENER if listening is not None and listening[start:end].mean() > 0.5 else _AS_LONE_WORD
        )
        doubted = needed <= probability[start + 3 : end + 4].max() < _SURE
        if lone_word and doubted and _is_voiced(spectrum, start + int(power[start:end].argmax())):
            probability[start:end] = _SURE
    speech = _confirmed(sounds.runs, probability, power)
    return joined(_with_faint_edges(speech, spectrum, sounds.background, sounds.faintest), 0)


def _is_tone(bins: Samples) -> bool:
    """Key tones, beeps and ringing: the same one or two frequencies from start to end."""
    power = bins[1:-1].sum(axis=0)
    above_a_voice = power[_LOWEST_TONE_HZ // BIN_HZ :]
    if np.sort(above_a_voice)[-7:].sum() < 0.985 * power.sum():
        return False
    halves = [half.sum(axis=0) for half in np.array_split(bins[1:-1], 2)]
    return bool(halves[0] @ halves[1] > 0.97 * np.linalg.norm(halves[0]) * np.linalg.norm(halves[1]))


def _is_voiced(spectrum: Spectrum, frame: int) -> bool:
    """Periodic around this frame, at the pitch of an adult's voice."""
    samples = spectrum.cut(max(0, frame - 2), frame + 3)
    likeness = np.correlate(samples, samples, "full")[len(samples) - 1 :]
    shortest, longest = spectrum.rate_hz // 350, spectrum.rate_hz // 70
    return bool(likeness[shortest:longest].max() > 0.55 * likeness[0])


def _sounds(power: Samples, faintest: Samples, background: Samples) -> list[Run]:
    lasting = [(start, end) for start, end in runs(power > faintest) if end - start >= _SHORTEST_SOUND_FRAMES]
    return [
        (start, end)
        for start, end in joined(lasting, _CLOSURE_FRAMES)
        if end - start >= _SHORTEST_SPEECH_FRAMES and (power[start:end] > background[start:end] / 4).any()
    ]


def _confirmed(sounds: list[Run], probability: Samples, power: Samples) -> list[Run]:
    """The sounds that are speech.

    The network is slow to accept a first syllable and quick to drop a last one, so a loud sound next to
    speech counts too. A long stretch that it rejects, such as music that follows, does not.
    """
    sounds = [(a, b) for a, b in sounds if b - a < _LONG_SOUND_FRAMES or _holds_words(probability[a:b])]
    sounding = mask_of(sounds, len(power))
    speech = []
    for start, end in joined(sounds, _SYLLABLE_GAP_FRAMES):
        heard = probability[start : end + 4]  # it answers a little late
        if heard[3:].max() < _SURE:
            continue
        keep = sounding[start:end].copy()
        for first, last in runs(heard[: end - start] < _LIKELY):
            keep[first:last] &= last - first <= _LONGEST_DOUBT_FRAMES
        loud = power[start:end].max() * power_ratio(_SYLLABLE_BELOW_SPEECH_DB)
        speech += [
            (start + first, start + last)
            for first, last in runs(keep)
            if last - first >= _SHORTEST_SPEECH_FRAMES
            and (
                power[start + first : start + last].max() > loud or heard[first + 3 : last + 4].max() >= _SURE
            )
        ]
    return speech


def _holds_words(probability: Samples) -> bool:
    """Music fools the network now and then, but not for long."""
    sure = probability >= _SURE
    return bool(sure.mean() > 0.3 or (probability > 0.8).sum() > 60)


def _with_faint_edges(
    speech: list[Run], spectrum: Spectrum, background: Samples, faintest: Samples
) -> list[Run]:
    """Moves each edge outwards to the likeliest change point, for sounds too faint to show in one frame."""
    ratio = np.maximum(spectrum.bands / background, 1)
    likelihood = (ratio - 1 - np.log(ratio)) @ (spectrum.bins_per_band / 2)
    audible = (background * (ratio - 1)).sum(axis=1) > faintest
    evidence = np.minimum(likelihood * audible, 9 * _EDGE_EVIDENCE) - _EDGE_EVIDENCE

    def reach(outwards: Samples) -> int:
        return int(np.argmax(np.concatenate([[0], outwards[:_EDGE_REACH_FRAMES].cumsum()])))

    return [(start - reach(evidence[:start][::-1]), end + reach(evidence[end:])) for start, end in speech]
