# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "av>=14",
#     "huggingface-hub",
#     "numpy>=2.0",
#     "onnxruntime>=1.20",
#     "piper-tts>=1.8,<2",
#     "scipy>=1.14",
#     "soundfile>=0.13",
# ]
# ///
"""Synthesise the bundled sample calls from the dialogues in sample_calls.toml.

    uv run scripts/make_samples.py

Writes the recordings and their sidecars to src/secondear/samples/, and the planned events to
tests/data/sample_truth.csv. The first run downloads three Piper voices from Hugging Face.
Everything is seeded, but other library versions or processors may give slightly different speech,
so commit the recordings, the sidecars and the truth table together.
"""

import csv
import json
import tomllib
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
import onnxruntime
import soundfile
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from piper import PiperVoice, SynthesisConfig
from scipy import signal

ROOT = Path(__file__).resolve().parent.parent
PLANS = ROOT / "scripts" / "sample_calls.toml"
SAMPLES = ROOT / "src" / "secondear" / "samples"
TRUTH = ROOT / "tests" / "data" / "sample_truth.csv"

SEED = 1
RATE_HZ = 16_000
TELEPHONE_RATE_HZ = 8_000
OPUS_BITS_PER_S = 48_000
SPEECH_DBFS = -23.0
LINE_NOISE_DBFS = -65.0
SPEECH_EDGE_DBFS = -45.0
FRAME_S = 0.01
MARGIN_S = 0.5
SENTENCE_PAUSE_S = 0.22

CHANNELS = ("caller", "agent")
AGENT_VOICE = {"voice": "en_US-ljspeech-medium", "speed": 1.08, "pitch": 1.0}
AGENT_GAP_S = {"v1": (0.6, 1.1), "v2": (1.2, 2.4)}
CALLER_GAP_S = (0.45, 0.8)
STOP_S = 0.4
# Counted from the end of the turn before.
EVENT_GAP_S = {"dead_air": 6.0, "talk_over": -1.5, "resume": 2.0}
OVERLAP_KINDS = {
    "yielded": "barge_in",
    "ignored": "barge_in",
    "continued": "backchannel",
    "false_stop": "backchannel",
}

OVERDRIVE_DB = 18.0
NOISE_SNR_DB = 8.0
DROPOUT_S = (0.04, 0.1)
DROPOUT_SHARE = 0.15
RESAMPLING_RATE_HZ = 3_000

Audio = NDArray[np.float64]
Plan = dict[str, Any]


@dataclass
class Turn:
    role: str
    text: str
    audio: Audio
    fault: str | None
    start_s: float = MARGIN_S

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.audio) / RATE_HZ


class Event(NamedTuple):
    kind: str
    role: str
    start_s: float
    end_s: float
    detail: str = ""


def amplitude(level_db: float) -> float:
    return 10 ** (level_db / 20)


def at_level(audio: Audio, level_dbfs: float) -> Audio:
    return audio * amplitude(level_dbfs) / np.sqrt(np.mean(audio**2))


def frame_rms(audio: Audio) -> Audio:
    size = round(FRAME_S * RATE_HZ)
    return np.sqrt(np.mean(audio[: len(audio) // size * size].reshape(-1, size) ** 2, axis=1))


def faded(audio: Audio) -> Audio:
    """Ramp both ends over 5 ms, so that a cut does not click."""
    from_edge = np.minimum(np.arange(len(audio)), np.arange(len(audio))[::-1])
    return audio * np.minimum(1, from_edge / (0.005 * RATE_HZ))


def trimmed(audio: Audio) -> Audio:
    """Cut to the edges of the speech, so that the planned gaps are the gaps a listener hears."""
    loud = frame_rms(at_level(audio, SPEECH_DBFS)) > amplitude(SPEECH_EDGE_DBFS)
    # Three frames in a row, so that a click in the leading silence is not taken for speech.
    starts = np.flatnonzero(loud[:-2] & loud[1:-1] & loud[2:])
    size = round(FRAME_S * RATE_HZ)
    return faded(audio[starts[0] * size : (starts[-1] + 3) * size])


@cache
def load_voice(name: str) -> PiperVoice:
    locale, speaker, quality = name.split("-")
    stem = f"en/{locale}/{speaker}/{quality}/{name}"
    model, config = (hf_hub_download("rhasspy/piper-voices", stem + end) for end in (".onnx", ".onnx.json"))
    # Piper has no seed of its own: it draws its noise inside the model.
    onnxruntime.set_seed(SEED)
    return PiperVoice.load(model, config)


def speak(text: str, voice: str, speed: float, pitch: float) -> Audio:
    # Resampling raises pitch and speed together, so the length scale takes the speed back out.
    config = SynthesisConfig(length_scale=pitch / speed)
    parts = []
    for sentence in load_voice(voice).synthesize(text, config):
        source_rate_hz = round(sentence.sample_rate * pitch / 50) * 50
        audio = signal.resample_poly(sentence.audio_float_array.astype(np.float64), RATE_HZ, source_rate_hz)
        parts += [at_level(trimmed(audio), SPEECH_DBFS), np.zeros(round(SENTENCE_PAUSE_S * RATE_HZ))]
    return np.concatenate(parts[:-1])


def mid_speech_s(turn: Turn, from_s: float) -> float:
    """Find the first offset from `from_s` at which the turn is loud, and is loud again STOP_S later.

    An overlap that began or ended in a pause would have no well-defined stop time.
    """
    loud = frame_rms(turn.audio) > amplitude(SPEECH_DBFS - 10)
    first, stop = round(from_s / FRAME_S), round(STOP_S / FRAME_S)
    return FRAME_S * next(i for i in range(first, len(loud) - stop) if loud[i] and loud[i + stop - 1])


def cut_short(turn: Turn, after_s: float) -> None:
    kept = round(after_s * RATE_HZ)
    # Letters are spoken at a steady enough rate to tell roughly which words were heard.
    heard = turn.text[: round(len(turn.text) * kept / len(turn.audio)) + 1]
    turn.text = heard.rsplit(" ", 1)[0].rstrip(",.") + "—"
    turn.audio = faded(turn.audio[:kept])


def lay_out(plan: Plan, rng: np.random.Generator) -> tuple[list[Turn], list[Event]]:
    """Speak the turns and place them in time."""
    turns: list[Turn] = []
    events: list[Event] = []
    for line in plan["turns"]:
        role = "agent" if "agent" in line else "caller"
        audio = speak(line[role], **(AGENT_VOICE if role == "agent" else plan["caller"]))
        turn = Turn(role, line[role], audio, line.get("fault"))
        event = line.get("event")
        quiet_from_s = max((earlier.end_s for earlier in turns), default=0.0)
        if event in OVERLAP_KINDS:
            offset_s = mid_speech_s(turns[-1], line["at_s"])
            turn.start_s = turns[-1].start_s + offset_s
            if event in ("yielded", "false_stop"):
                cut_short(turns[-1], offset_s + STOP_S)
            events.append(Event(OVERLAP_KINDS[event], role, turn.start_s, turn.end_s, event))
        elif role == "caller":
            turn.start_s = quiet_from_s + round(rng.uniform(*CALLER_GAP_S), 2)
        elif turns:
            gap_s = EVENT_GAP_S[event] if event else rng.uniform(*AGENT_GAP_S[plan["agent_version"]])
            turn.start_s = quiet_from_s + round(gap_s, 2)
            if event == "talk_over":
                events.append(Event(event, role, turn.start_s, quiet_from_s))
            elif event != "resume":
                events.append(Event("response_gap", role, quiet_from_s, turn.start_s))
            if event == "dead_air":
                events.append(Event(event, role, quiet_from_s, turn.start_s))
        turns.append(turn)
    return turns, events


def plan_faults(turns: list[Turn]) -> list[Event]:
    faults: list[Event] = []
    for turn in turns:
        if turn.fault == "noise" and faults and faults[-1].kind == "noise":
            # Line noise does not pause while the caller speaks.
            faults[-1] = faults[-1]._replace(end_s=turn.end_s)
        elif turn.fault:
            faults.append(Event(turn.fault, turn.role, turn.start_s, turn.end_s))
    return faults


def hiss(length: int, level_dbfs: float, rng: np.random.Generator) -> Audio:
    """Steady noise that falls off towards the high frequencies, as it does on a line."""
    return at_level(signal.lfilter([1], [1, -0.7], rng.standard_normal(length)), level_dbfs)


def with_dropouts(audio: Audio, rate_hz: int, rng: np.random.Generator) -> Audio:
    count = round(DROPOUT_SHARE * len(audio) / rate_hz / np.mean(DROPOUT_S))
    audio = audio.copy()
    # One hole to each slot, clear of its edges, so that no two holes merge.
    clearance = round(0.05 * rate_hz)
    for first, last in pairwise(np.linspace(0, len(audio), count + 1, dtype=int)):
        size = round(rng.uniform(*DROPOUT_S) * rate_hz)
        start = rng.integers(first + clearance, last - clearance - size)
        audio[start : start + size] = 0
    return audio


def damaged(audio: Audio, fault: str, rate_hz: int, rng: np.random.Generator) -> Audio:
    match fault:
        case "clipping":
            ceiling = np.abs(audio).max() * amplitude(-OVERDRIVE_DB)
            return at_level(np.clip(audio, -ceiling, ceiling), SPEECH_DBFS)
        case "noise":
            return audio + hiss(len(audio), SPEECH_DBFS - NOISE_SNR_DB, rng)
        case "dropout":
            return with_dropouts(audio, rate_hz, rng)
        case "resampling":
            narrow = signal.resample_poly(audio, RESAMPLING_RATE_HZ, rate_hz)
            return signal.resample_poly(narrow, rate_hz, RESAMPLING_RATE_HZ)[: len(audio)]
    raise ValueError(f"Unknown fault {fault!r}")


def mix(turns: list[Turn], faults: list[Event], rate_hz: int, rng: np.random.Generator) -> Audio:
    """Return the recording, one row per channel."""
    stereo = np.zeros((len(CHANNELS), round((max(turn.end_s for turn in turns) + MARGIN_S) * RATE_HZ)))
    for turn in turns:
        start = round(turn.start_s * RATE_HZ)
        stereo[CHANNELS.index(turn.role), start : start + len(turn.audio)] += turn.audio
    stereo = signal.resample_poly(stereo, rate_hz, RATE_HZ, axis=1)
    for channel in stereo:
        channel += hiss(len(channel), LINE_NOISE_DBFS, rng)
    # Faults come last, so that flat tops stay flat and a lost packet takes the line noise with it.
    for fault in faults:
        span = CHANNELS.index(fault.role), slice(round(fault.start_s * rate_hz), round(fault.end_s * rate_hz))
        stereo[span] = damaged(stereo[span], fault.kind, rate_hz, rng)
    return stereo


def write_opus(path: Path, stereo: Audio) -> None:
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(stereo, np.float32), "fltp", "stereo")
    frame.sample_rate = RATE_HZ
    # Without bitexact, each run gives the Ogg stream a random serial number.
    with av.open(str(path), "w", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libopus", rate=RATE_HZ, layout="stereo")
        stream.bit_rate = OPUS_BITS_PER_S
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def write_sidecar(path: Path, plan: Plan, turns: list[Turn]) -> None:
    sidecar = {
        "agent_version": plan["agent_version"],
        "started_at": plan["started_at"],
        "language": "en",
        "origin": "demo",
        "channels": dict(zip(("left", "right"), CHANNELS, strict=True)),
        "attributes": {"intent": plan["intent"], "synthetic": True},
        "turns": [
            {"role": t.role, "text": t.text, "start_s": round(t.start_s, 2), "end_s": round(t.end_s, 2)}
            for t in turns
        ],
    }
    path.write_text(json.dumps(sidecar, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def make_call(name: str, plan: Plan, rng: np.random.Generator) -> list[Event]:
    turns, events = lay_out(plan, rng)
    faults = plan_faults(turns)
    if any(fault.kind == "clipping" for fault in faults):
        # Opus does not keep flat tops. The telephone rate keeps a lossless file small.
        stereo = mix(turns, faults, TELEPHONE_RATE_HZ, rng)
        soundfile.write(SAMPLES / f"{name}.flac", stereo.T, TELEPHONE_RATE_HZ, compression_level=1.0)
    else:
        write_opus(SAMPLES / f"{name}.opus", mix(turns, faults, RATE_HZ, rng))
    write_sidecar(SAMPLES / f"{name}.json", plan, turns)
    return sorted(events + faults, key=lambda event: event.start_s)


def main() -> None:
    rows = [("call", *Event._fields)]
    for number, (name, plan) in enumerate(tomllib.loads(PLANS.read_text(encoding="utf-8")).items()):
        events = make_call(name, plan, np.random.default_rng([SEED, number]))
        rows += [(name, e.kind, e.role, f"{e.start_s:.2f}", f"{e.end_s:.2f}", e.detail) for e in events]
        print(name)
    with TRUTH.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
