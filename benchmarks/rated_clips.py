"""Clips of clean and damaged speech, each rated by Distill-MOS. The ratings are a model's, not people's.

Run `python -m benchmarks.rated_clips` once, in an environment that has the model (see docs/benchmarks.md).
The clips are seeded and cached, and a run that was stopped carries on where it was.
"""

import csv
import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType

import numpy as np
import soundfile
import soxr

from benchmarks.corpus import DATA, rows
from benchmarks.voip_damage import DAMAGE, SPEECH_RMS, CleanClip
from secondear.audio.spans import joined, runs
from secondear.audio.telephony import levels

FOLDER = Path.home() / ".cache" / "secondear-rated-clips"
RATINGS = FOLDER / "ratings.csv"
PROMPTS = Path(os.environ.get("ASTERISK_SOUNDS", "/usr/share/asterisk/sounds"))
_COLUMNS = ("clip", "split", "speaker", "rate_hz", "damage", "settings", "distill_mos")
_CLIPS = 784
_CLIP_S = 7.6  # the model takes 7.68 s in one pass
_RATE_HZ = 16000
_FLOOR_RMS = 1e-4
_TELEPHONE_SHARE = 0.2  # of the wideband speakers' clips
# The kinds that listening tests of VoIP use come twice.
_ROTA = (*DAMAGE, "chop", "clipping", "echo", "noise", "second_voice")


@dataclass(frozen=True)
class Speaker:
    split: str
    source: str
    weight: int = 1
    channel: int = 0
    rate_hz: int = _RATE_HZ

    @property
    def paths(self) -> list[Path]:
        if self.source.endswith(".g722"):
            return sorted(PROMPTS.glob(self.source))[:80]
        return sorted(DATA.glob(self.source))


SPEAKERS = {
    "allison": Speaker("tuning", "en_US_f_Allison/vm-*.g722", weight=3),
    "carlo": Speaker("tuning", "it_IT_m_Carlo/vm-*.g722", weight=3),
    "studio-a": Speaker("tuning", "codec-mushra/clips/stim_?[13579]-ref.flac", weight=6),
    "meeting": Speaker("tuning", "ami/calls/*-bc-*.wav", channel=1),
    "bank-a": Speaker("tuning", "harper-valley/calls/00*.wav", channel=1, rate_hz=8000),
    "clinic-patient": Speaker("tuning", "agent-calls-stereo/calls/*.flac", weight=2, channel=1, rate_hz=8000),
    "june": Speaker("held_out", "fr_CA_f_June/vm-*.g722", weight=2),
    "russian": Speaker("held_out", "ru_RU_f_IvrvoiceRU/vm-*.g722", weight=2),
    "studio-b": Speaker("held_out", "codec-mushra/clips/stim_?[02468]-ref.flac", weight=4),
    "vapi-agent": Speaker("held_out", "vapi/calls/*.wav", channel=1),
    "bank-b": Speaker("held_out", "harper-valley/calls/?[1f]*.wav", channel=1, rate_hz=8000),
    "clinic-agent": Speaker("held_out", "agent-calls-stereo/calls/*.flac", channel=0, rate_hz=8000),
}


def _read(path: Path, channel: int) -> np.ndarray:
    if path.suffix == ".g722":
        import av

        with av.open(str(path), format="g722") as file:
            return np.concatenate([frame.to_ndarray()[0] for frame in file.decode()]) / 32768
    samples, rate_hz = soundfile.read(path, always_2d=True)
    return soxr.resample(samples[:, channel], rate_hz, _RATE_HZ)


@cache
def _utterances(speaker: Speaker) -> list[np.ndarray]:
    """Stretches of 1 to 6.5 s between pauses, all at one level, with faded margins."""
    if not speaker.paths:
        sys.exit(f"{speaker.source} is in neither {DATA} nor {PROMPTS}; see docs/benchmarks.md.")
    hop = _RATE_HZ // 100
    margin = 8 * hop
    utterances = []
    for path in speaker.paths:
        samples = np.pad(_read(path, speaker.channel), margin)
        level = levels(samples, hop)
        for start, end in joined(runs(level > 0.04 * np.quantile(level, 0.99)), 30):
            if 100 <= end - start <= 650:
                speech = samples[start * hop - margin : end * hop + margin]
                from_edge = np.minimum(np.arange(len(speech)), np.arange(len(speech))[::-1])
                fade = np.minimum(1, from_edge / margin)
                utterances.append(speech * fade * SPEECH_RMS / speech.std())
    return utterances


def _speech(speaker: Speaker, rate_hz: int, random: np.random.Generator) -> np.ndarray:
    """As many whole utterances as fit in a clip, with pauses between them."""
    utterances = _utterances(speaker)
    samples = random.normal(0, _FLOOR_RMS, round(_CLIP_S * _RATE_HZ))
    start = round(random.uniform(0.2, 0.5) * _RATE_HZ)
    for number in random.permutation(len(utterances)):
        utterance = utterances[number]
        if start + len(utterance) < len(samples) - 0.2 * _RATE_HZ:
            samples[start : start + len(utterance)] += utterance
            start += len(utterance) + round(random.uniform(0.2, 0.7) * _RATE_HZ)
    return soxr.resample(samples, _RATE_HZ, rate_hz)


def _other_voice(speaker: Speaker, rate_hz: int, random: np.random.Generator) -> np.ndarray:
    others = [other for other in SPEAKERS.values() if other.split == speaker.split and other != speaker]
    samples = _speech(others[random.integers(len(others))], rate_hz, random)
    return np.roll(samples, random.integers(len(samples)))


def _write_clip(number: int) -> dict[str, str | int]:
    random = np.random.default_rng(number)
    name = str(random.choice([name for name, speaker in SPEAKERS.items() for _ in range(speaker.weight)]))
    speaker = SPEAKERS[name]
    rate_hz = 8000 if random.random() < _TELEPHONE_SHARE else speaker.rate_hz
    damage = _ROTA[number % len(_ROTA)]
    clip = CleanClip(
        _speech(speaker, rate_hz, random), rate_hz, partial(_other_voice, speaker, rate_hz, random)
    )
    samples, settings = DAMAGE[damage](clip, random)
    file_name = f"{number:04}-{damage}.wav"
    soundfile.write(FOLDER / file_name, samples / max(1, np.abs(samples).max()), rate_hz)
    return {
        "clip": file_name,
        "split": speaker.split,
        "speaker": name,
        "rate_hz": rate_hz,
        "damage": damage,
        "settings": json.dumps(settings),
    }


def distill_mos() -> Callable[[Path], float]:
    """Loads the model, and returns a function that rates a file."""
    # The package imports torchaudio for its own command line alone.
    sys.modules.setdefault("torchaudio", ModuleType("torchaudio"))
    import distillmos
    import torch

    model = distillmos.ConvTransformerSQAModel().eval()

    def rate(path: Path) -> float:
        with torch.inference_mode():
            return round(model(torch.tensor(_read(path, 0), dtype=torch.float32)[None]).item(), 3)

    return rate


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    if not RATINGS.exists():
        RATINGS.write_text(",".join(_COLUMNS) + "\n", encoding="utf-8")
    rate = distill_mos()
    with RATINGS.open("a", newline="", encoding="utf-8", buffering=1) as file:
        writer = csv.DictWriter(file, _COLUMNS)
        for number in range(len(rows(RATINGS)), _CLIPS):
            row = _write_clip(number)
            writer.writerow({**row, "distill_mos": rate(FOLDER / str(row["clip"]))})


if __name__ == "__main__":
    main()
