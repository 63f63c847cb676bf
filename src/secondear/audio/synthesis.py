"""Synthetic speech from a Piper voice, on this machine."""

import json
import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np

from secondear.audio.model_files import fetch_files
from secondear.audio.networks import network_in
from secondear.audio.spans import runs
from secondear.audio.telephony import levels
from secondear.audio.utterance import Utterance
from secondear.records.errors import InputError

USUAL_VOICE = "en_US-ljspeech-medium"
_NAME = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(\w+)")
_LEVEL_S = 0.1
_STEADY = 0.25
_DRONE_STEPS = 7
_PAUSE_S = 0.15  # between sentences


@dataclass(frozen=True)
class SyntheticVoice:
    file: Path

    @classmethod
    def load(cls, name: str) -> Self:
        """`name` is one of Piper's, such as en_GB-cori-high, or an ONNX file with its JSON beside it."""
        if not find_spec("piper"):
            raise InputError(
                'Speech synthesis is not installed. In a clone of secondear, run: pip install ".[voice]"'
            )
        if Path(name).is_file() and Path(f"{name}.json").is_file():
            return cls(Path(name).absolute())
        if not (parts := _NAME.fullmatch(name)):
            raise InputError(
                f'--voice "{name}" is not known; give a name like {USUAL_VOICE}, or FILE.onnx with '
                "FILE.onnx.json beside it"
            )
        stem = "/".join([parts[2], parts[1], parts[3], parts[4], name])
        files = [f"{stem}.onnx", f"{stem}.onnx.json"]
        return cls(fetch_files("rhasspy/piper-voices", files, f'voice "{name}"', "--voice")[0])

    @property
    def name(self) -> str:
        return self.file.stem

    @cached_property
    def locale(self) -> str:
        config = json.loads(Path(f"{self.file}.json").read_bytes())
        return str(config.get("language", {}).get("code") or config["espeak"]["voice"]).replace("_", "-")

    @property
    def language(self) -> str:
        return self.locale.partition("-")[0]

    def speak(self, text: str, speed: float = 1.0) -> Utterance:
        """With the network's noise off, the same text always gives the same sound."""
        voice = _loaded(self.file)
        from piper import SynthesisConfig

        rate_hz = voice.config.sample_rate
        config = SynthesisConfig(length_scale=1 / speed, noise_scale=0.0, noise_w_scale=0.0, volume=0.5)
        pause = np.zeros(round(_PAUSE_S * rate_hz), np.float32)
        parts = [
            part
            for sentence in voice.synthesize(text, config)
            for part in (sentence.audio_float_array, pause)
        ]
        return _without_drones(Utterance(np.concatenate(parts[:-1] or [pause]).astype(np.float32), rate_hz))


def _without_drones(sound: Utterance) -> Utterance:
    """The network now and then holds one sound for seconds, which no speech detector takes for words."""
    step = round(_LEVEL_S * sound.rate_hz)
    level = levels(sound.samples, step)
    keep = np.ones(len(sound.samples), bool)
    for start, end in runs(np.abs(np.diff(level)) < _STEADY * level[1:]):
        if end - start >= _DRONE_STEPS:
            keep[step * (start + 1) : step * end] = False
    return Utterance(sound.samples[keep], sound.rate_hz)


@cache
def _loaded(file: Path) -> Any:
    try:
        session = network_in(file, threads=1)  # before Piper imports onnxruntime with its telemetry on
        from piper import PiperConfig, PiperVoice

        return PiperVoice(
            session=session, config=PiperConfig.from_dict(json.loads(Path(f"{file}.json").read_bytes()))
        )
    except Exception as error:  # onnxruntime has kinds of its own
        raise InputError(f"{file} is not a Piper voice: {str(error)[:200]}") from error
