"""What is heard behind the caller: pink noise, babble, or the user's own sounds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from secondear.audio.stream import Samples
from secondear.audio.synthesis import SyntheticVoice
from secondear.audio.utterance import Utterance
from secondear.features.simulation.caller_language import CallerLanguage
from secondear.formats.files import is_audio_name
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.uri import content_hash

_RATE_HZ = 16000
_LOOP_S = 120  # shared among a folder's sounds
_SHORTEST_PART_S = 3
_BABBLE_S = 20
_TALKER_PITCHES = (0.75, 0.82, 0.9, 1.0, 1.08, 1.17)


@dataclass(frozen=True, eq=False)
class Background:
    name: str
    sound: Utterance | None = None  # to be looped; pink noise needs none
    content: str = ""  # a hash of the user's files

    @classmethod
    def load(cls, given: str, voice: SyntheticVoice) -> Self:
        if given == "pink":
            return cls(given)
        if given == "babble":
            return cls(given, Utterance(_babble(voice), _RATE_HZ))
        place = Path(given)
        files = [place] if place.is_file() else _sound_files(place)
        if not files:
            raise InputError(
                f'--background "{given}" holds no sounds; give pink, babble, or a folder of sound files, '
                "such as WAV or MP3"
            )
        part_s = max(_SHORTEST_PART_S, _LOOP_S // len(files))
        loop = np.concatenate([_levelled(file, part_s) for file in files])
        content = fingerprint([content_hash(str(file)) for file in files])
        return cls(place.resolve().name, Utterance(loop, _RATE_HZ), content)


def _sound_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("[!.]*") if is_audio_name(file.name))


def _levelled(file: Path, longest_s: int) -> Samples:
    try:
        sound = Utterance.decoded(file.read_bytes())
    except (InputError, OSError) as error:
        raise InputError(f"{file}: {error}") from None
    samples = Utterance(sound.samples[: longest_s * sound.rate_hz], sound.rate_hz).at(_RATE_HZ).samples
    if not len(samples) or samples.std() < 1e-5:
        raise InputError(f"{file} is silent for its first {longest_s} s; trim it, or take it out")
    return samples / np.float32(samples.std())


def _babble(voice: SyntheticVoice) -> Samples:
    """Six talkers at once, made from one voice at different pitches."""
    sentences = [voice.speak(text) for text in CallerLanguage.named(voice.language).phrases.chatter]
    chance = np.random.default_rng(0)
    crowd = np.zeros(_BABBLE_S * _RATE_HZ, np.float32)
    for pitch in _TALKER_PITCHES:
        speech = np.concatenate([sentences[n].samples for n in chance.permutation(len(sentences))])
        talker = Utterance(speech, round(sentences[0].rate_hz * pitch)).at(_RATE_HZ).samples
        crowd += np.roll(np.resize(talker, len(crowd)), chance.integers(len(crowd)))
    return crowd
