"""How the caller sounds: the strata of a test."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import product
from math import ceil
from pathlib import Path

import numpy as np

from secondear.audio.stream import Samples
from secondear.audio.synthesis import SyntheticVoice
from secondear.audio.telephony import CODECS, FRAME_S, through_codec, tightened
from secondear.audio.utterance import Utterance
from secondear.domains.domain import read_text
from secondear.features.simulation.voice.backgrounds import Background
from secondear.records.conversation import Attribute
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.uri import content_hash
from secondear.text.words import plain, sentences_of, words_of

_SPEECH_RMS = 0.08
_NOISE_S = 10
_HISS_SNR_DB = 55  # a live line is never digitally silent
_BACKGROUND_SNR_DB = 15  # where a background is given without a level
_SENTENCE_GAP_S = 0.08


@dataclass(frozen=True, kw_only=True, eq=False)
class CallCondition:
    voice: SyntheticVoice
    speed: float = 1.0
    snr_db: float | None = None
    codec: str = "none"
    packet_loss: float = 0.0
    clips: Mapping[str, Path] = field(default_factory=dict)  # by their words
    background: Background | None = None
    loss_burst_ms: float | None = None  # the mean length of a loss; without it, frames are lost one by one

    @cached_property
    def attributes(self) -> dict[str, Attribute]:
        attributes: dict[str, Attribute] = {
            "voice": f"{self.voice.name}+clips" if self.clips else self.voice.name,
            "accent": self.voice.locale,
            "speaking_speed": f"{self.speed:g}x",
            "background_noise": "none" if self.snr_db is None else f"{self.snr_db:g} dB",
            "codec": self.codec,
            "packet_loss": f"{100 * self.packet_loss:g}%",
        }
        if self.background:
            attributes["background"] = "none" if self.snr_db is None else self.background.name
        if self.loss_burst_ms:
            attributes["loss_burst"] = f"{self.loss_burst_ms:g} ms" if self.packet_loss else "none"
        return attributes

    @cached_property
    def fingerprint(self) -> str:
        clips = {words: content_hash(str(file)) for words, file in self.clips.items()}
        if self.background and self.background.content and self.snr_db is not None:
            return fingerprint(self.attributes, clips, self.background.content)
        return fingerprint(self.attributes, clips)

    def noise(self, rate_hz: int) -> Samples:
        """Returns the background, to be looped."""
        return _noise(self, rate_hz)

    def losses(self, chance: random.Random) -> Iterator[bool]:
        """Yields whether each frame is lost. Bursts follow Gilbert's model of a good and a bad state."""
        stays_lost = self.packet_loss
        becomes_lost = self.packet_loss
        if self.loss_burst_ms:
            recovers = 1000 * FRAME_S / self.loss_burst_ms
            stays_lost = 1 - recovers
            becomes_lost = recovers * self.packet_loss / (1 - self.packet_loss)
        is_lost = False
        while True:
            is_lost = chance.random() < (stays_lost if is_lost else becomes_lost)
            yield is_lost

    def speech(self, text: str, rate_hz: int) -> Samples:
        """Speaks the text, using a recorded clip for the whole or for any sentence that has one."""
        parts = [text] if _words(text) in self.clips else sentences_of(text)
        gap = np.zeros(round(_SENTENCE_GAP_S * rate_hz), np.float32)
        sounds = []
        for part in parts:
            if _words(part):
                sounds += [_sentence(self, part, rate_hz), gap]
        return np.concatenate(sounds[:-1] if sounds else [gap])

    def coded(self, sound: Utterance, rate_hz: int) -> Samples:
        return (sound if self.codec == "none" else through_codec(sound, self.codec)).at(rate_hz).samples


def conditions(
    voices: Sequence[str],
    speeds: Sequence[float],
    noises: Sequence[str | float],
    codecs: Sequence[str],
    losses: Sequence[float],
    clips: Path | None,
    backgrounds: Sequence[str] = (),
    bursts_ms: Sequence[float] = (),
) -> list[CallCondition]:
    """Returns a condition for every combination of the options."""
    if not all(0.5 <= speed <= 2 for speed in speeds) or not all(0 <= loss < 1 for loss in losses):
        raise InputError("--speed must be from 0.5 to 2, and --packet-loss a share such as 0.05")
    _check_bursts(bursts_ms, losses)
    for codec in codecs:
        if codec not in ("none", *CODECS):
            raise InputError(f'--codec "{codec}" is not known; use none, {", ".join(CODECS)}')
    recorded = dict(_clips(clips)) if clips else {}
    if clips and not recorded:
        raise InputError(
            f"--clips {clips} holds no clips; put each beside a .txt file of the same name, with its words"
        )
    loaded = [SyntheticVoice.load(voice) for voice in voices]
    sounds: list[Background | None] = [Background.load(given, loaded[0]) for given in backgrounds]
    lengths_ms: list[float | None] = list(bursts_ms)
    strata = product(
        loaded,
        speeds or [1.0],
        map(_snr_db, noises or [_BACKGROUND_SNR_DB if backgrounds else "none"]),
        codecs or ["none"],
        losses or [0.0],
        sounds or [None],
        lengths_ms or [None],
    )
    combinations = (
        CallCondition(
            voice=voice,
            speed=speed,
            snr_db=snr_db,
            codec=codec,
            packet_loss=loss,
            clips=recorded,
            background=background,
            loss_burst_ms=burst_ms,
        )
        for voice, speed, snr_db, codec, loss, background, burst_ms in strata
    )
    return list({condition.fingerprint: condition for condition in combinations}.values())


def _check_bursts(bursts_ms: Sequence[float], losses: Sequence[float]) -> None:
    if bursts_ms and not any(losses):
        raise InputError("--loss-burst needs a share to lose; add --packet-loss 0.05")
    for burst_ms in bursts_ms:
        # Each burst is followed by at least one frame, so short bursts cannot add up to a large share.
        shortest_ms = 1000 * FRAME_S * max(1, max(losses) / (1 - max(losses)))
        if not shortest_ms <= burst_ms <= 5000:
            raise InputError(f"--loss-burst must be from {shortest_ms:.0f} to 5000 milliseconds, such as 200")


def _snr_db(given: str | float) -> float | None:
    if given != "none" and not re.fullmatch(r"-?\d{1,2}(\.\d+)?", str(given)):
        raise InputError(f'--noise "{given}": give how many dB it lies under the speech, such as 15, or none')
    return None if given == "none" else float(given)


def _clips(folder: Path) -> Iterator[tuple[str, Path]]:
    for file in sorted(folder.glob("[!.]*")):
        if file.suffix != ".txt" and file.with_suffix(".txt").is_file():
            try:
                Utterance.decoded(file.read_bytes())
            except (InputError, OSError) as error:
                raise InputError(f"{file}: {error}") from None
            yield _words(read_text(file.with_suffix(".txt"))), file


def _words(text: str) -> str:
    return " ".join(words_of(plain(text)))


@lru_cache(maxsize=512)
def _sentence(condition: CallCondition, text: str, rate_hz: int) -> Samples:
    clip = condition.clips.get(_words(text))
    # Numbers of four digits or more are read digit by digit, as callers give them.
    spelled = re.sub(r"(?<![$.,\d])\d{4,}\b(?![.,]\d)", lambda number: " ".join(number[0]), text)
    spelled = re.sub(r"(?i)\bm+-?hm+\b", "um-hum", spelled)  # or the voice would name its letters
    sound = Utterance.decoded(clip.read_bytes()) if clip else condition.voice.speak(spelled, condition.speed)
    samples = tightened(Utterance(condition.coded(sound, rate_hz), rate_hz)).samples
    return samples * np.float32(_SPEECH_RMS / max(float(samples.std()), 1e-4))


@lru_cache(maxsize=64)
def _noise(condition: CallCondition, rate_hz: int) -> Samples:
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=_NOISE_S * rate_hz))
    pink = np.fft.irfft(spectrum / np.sqrt(np.maximum(np.arange(len(spectrum)) / _NOISE_S, 100)))
    snr_db = _HISS_SNR_DB if condition.snr_db is None else condition.snr_db
    loop = pink
    if condition.background and condition.background.sound and condition.snr_db is not None:
        background = condition.background.sound.at(rate_hz).samples
        loop = np.resize(
            background, ceil(len(background) / rate_hz) * rate_hz
        )  # whole seconds, and so whole frames
    sound = Utterance((loop / loop.std() * _SPEECH_RMS * 10 ** (-snr_db / 20)).astype(np.float32), rate_hz)
    return np.resize(condition.coded(sound, rate_hz), len(loop))
