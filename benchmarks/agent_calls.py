"""Synthetic whole calls to a voice agent, with the truth about each. They hold no damage.

The agent has a synthetic voice or a studio's recorded prompts. The caller has another synthetic voice, or a
person's from Harper Valley. The two sets share no agent's voice and no caller's words or recordings.
It needs Debian's asterisk-core-sounds-{en,es,fr,it}-wav, and downloads four Piper voices.
"""

import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile
import soxr

from benchmarks import corpus
from secondear.audio.synthesis import SyntheticVoice
from secondear.audio.telephony import through_codec
from secondear.audio.utterance import Utterance
from secondear.records.fingerprint import fingerprint

Part = Literal["tuning", "held-out"]

CACHE = Path.home() / ".cache/secondear-benchmarks"
PROMPTS = Path("/usr/share/asterisk/sounds")
RATE_HZ = 16000
_CALLS = {"tuning": 30, "held-out": 60}
_SEEDS = {"tuning": 0, "held-out": 2}
_AGENTS = {
    "tuning": ("en_US-ljspeech-medium", "en_US-ljspeech-medium", "fr_CA_f_June"),
    "held-out": ("en_US-kristin-medium", "en_US-john-medium", "en_US-kristin-medium", "it_IT_m_Carlo"),
}
_CALLERS = {
    "tuning": ("en_US-john-medium", "en_GB-cori-high", "harper-valley"),
    "held-out": ("en_US-ljspeech-medium", "en_GB-cori-high", "harper-valley", "harper-valley"),
}
_NOTICE_VOICE = "en_US_f_Allison"
_GREETINGS = (
    "Thank you for calling the Lakeside clinic. This is the virtual assistant. How can I help you today?",
    "Hello, you have reached the garden centre. What can I do for you?",
    "Hi, how can I help?",
)
_PITCHES = (
    "Hello, this is the Lakeside clinic, calling about your appointment tomorrow. Is now a good time?",
    "Hi, I am calling from the garden centre about your order. Do you have a minute?",
)
_REPLIES = (
    "Of course. Could you tell me your date of birth, please?",
    "Thank you. Let me check that for you.",
    "I have Tuesday at nine, Tuesday at ten, or Tuesday at eleven. Which suits you?",
    "Your number is five five five, zero one, zero one. Is that right?",
    "Okay. Okay, I have made a note of that.",
    "I am sorry, I could not find that order. Could you say the number again?",
    "That is booked. You will get a text message shortly. Is there anything else?",
    "Thank you. Could you tell me your postcode, please?",
)
_PICKING_UP = ("Hello?", "Yes, hello?", "Hello, who is this?")
_REQUESTS = {
    "tuning": (
        "Hi, I would like to move my appointment to next week.",
        "Yes, that is right.",
        "It is the fourth of May, nineteen seventy.",
        "Okay.",
        "No, no, I meant the morning, not the afternoon.",
        "Well, I ordered it last week, and it still has not come, so I wondered where it was.",
    ),
    "held-out": (
        "Hello there, I am ringing because my parcel arrived broken.",
        "Yes, please.",
        "Sure, it is seven seven, three one, nine.",
        "No.",
        "Ten would be fine, thank you very much.",
        "I am not sure, to be honest. My daughter booked it for me, and she is away until Friday.",
    ),
}


@dataclass(frozen=True, kw_only=True)
class SpokenTurn:
    role: Literal["caller", "agent", "notice"]
    text: str  # empty for a studio prompt
    start_s: float
    end_s: float


@dataclass(frozen=True, kw_only=True)
class AgentCall:
    path: Path  # two channels
    agent_channel: int
    direction: Literal["inbound", "outbound"]
    agent_voice: str
    caller_voice: str
    turns: list[SpokenTurn]


def agent_calls(part: Part) -> list[AgentCall]:
    """Makes the calls on first use. The folder of their recordings holds nothing else."""
    folder = CACHE / "agent-calls" / part
    truth_file = folder.with_suffix(".json")
    if not truth_file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        calls = [_make_call(part, number, folder) for number in range(_CALLS[part])]
        truth_file.write_text(json.dumps([asdict(call) for call in calls], default=str))
    return [
        AgentCall(**call | {"path": Path(call["path"]), "turns": [SpokenTurn(**t) for t in call["turns"]]})
        for call in json.loads(truth_file.read_text())
    ]


def _make_call(part: Part, number: int, folder: Path) -> AgentCall:
    random = np.random.default_rng([_SEEDS[part], number])
    voices = {
        "agent": str(random.choice(_AGENTS[part])),
        "caller": str(random.choice(_CALLERS[part])),
        "notice": _NOTICE_VOICE,
    }
    if voices["caller"] == "harper-valley":
        people = sorted(path.stem for path in corpus.DATA.glob("harper-valley/calls/*.wav"))
        voices["caller"] = f"harper-valley/{random.choice(people[:3] if part == 'tuning' else people[3:])}"
    direction = "outbound" if random.random() < 0.3 else "inbound"
    levels = {role: 10 ** (random.uniform(-32, -20) / 20) for role in voices}
    agent_channel = int(random.integers(2))
    samples = np.zeros((180 * RATE_HZ, 2))
    turns = []
    now_s = 0.0
    for role, text, pause_s in _script(part, direction, random):
        text, speech = _speech(voices[role], text, random)
        start = round((now_s + pause_s) * RATE_HZ)
        channel = 1 - agent_channel if role == "caller" else agent_channel
        samples[start : start + len(speech), channel] += speech * levels[role] / speech.std()
        now_s = (start + len(speech)) / RATE_HZ
        turns.append(SpokenTurn(role=role, text=text, start_s=start / RATE_HZ, end_s=now_s))
    samples = samples[: round((now_s + 1) * RATE_HZ)]
    if random.random() < 0.6:  # the caller's room
        noise_level = levels["caller"] * 10 ** (-random.uniform(30, 45) / 20)
        samples[:, 1 - agent_channel] += random.normal(0, noise_level, len(samples))
    path = _save(samples / max(1, np.abs(samples).max() / 0.95), folder / f"{part}-{number:02}", random)
    return AgentCall(
        path=path,
        agent_channel=agent_channel,
        direction=direction,
        agent_voice=voices["agent"],
        caller_voice=voices["caller"],
        turns=turns,
    )


def _script(part: Part, direction: str, random: np.random.Generator) -> list[tuple[str, str, float]]:
    """Each turn's role, its words, and the pause before it in seconds."""
    latency_s = random.uniform(0.7, 3.0)

    def agent_says(lines: tuple[str, ...]) -> tuple[str, str, float]:
        return "agent", str(random.choice(lines)), latency_s * random.uniform(0.7, 1.4)

    def caller_says(lines: tuple[str, ...]) -> tuple[str, str, float]:
        return "caller", str(random.choice(lines)), random.uniform(0.3, 1.8)

    if direction == "outbound":
        script = [caller_says(_PICKING_UP), agent_says(_PITCHES)]
    elif random.random() < 0.4:
        script = [("notice", "", random.uniform(0.2, 2)), agent_says(_GREETINGS)]
    else:
        script = [agent_says(_GREETINGS)]
    for _ in range(random.integers(3, 8)):
        script += [caller_says(_REQUESTS[part]), agent_says(_REPLIES)]
    return script


def _speech(voice: str, text: str, random: np.random.Generator) -> tuple[str, np.ndarray]:
    """A recorded voice cannot say the text, so it says something of its own of a like length."""
    if voice.count("-") == 2:
        return text, synthesised(voice, text)
    recordings = _recorded(voice)
    wanted_s = len(text) / 16 if text else 3.5
    nearest = sorted(recordings, key=lambda recording: abs(len(recording[1]) / RATE_HZ - wanted_s))
    return nearest[random.integers(max(3, len(nearest) // 10))]


def synthesised(voice: str, text: str) -> np.ndarray:
    file = CACHE / "sentences" / f"{voice}-{fingerprint(text)}.wav"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(file, SyntheticVoice.load(voice).speak(text).at(RATE_HZ).samples, RATE_HZ)
    return corpus.trimmed(soundfile.read(file)[0], RATE_HZ, 40)


@cache
def _recorded(voice: str) -> list[tuple[str, np.ndarray]]:
    if not voice.startswith("harper-valley/"):
        files = sorted((PROMPTS / voice).glob("vm-*.wav"))
        return [("", _wideband(soundfile.read(file)[0])) for file in files]
    call = voice.removeprefix("harper-valley/")
    samples = soundfile.read(corpus.DATA / f"harper-valley/calls/{call}.wav")[0][:, corpus.CHANNELS["caller"]]
    return [
        (
            row["text"],
            _wideband(samples[round(float(row["start_s"]) * 8000) : round(float(row["end_s"]) * 8000)]),
        )
        for row in corpus.rows(corpus.DATA / "harper-valley/segments.csv")
        if (row["call"], row["role"], row["has_words"]) == (call, "caller", "1")
    ]


def _wideband(samples: np.ndarray) -> np.ndarray:
    """From 8 kHz. The edges are faded, since a cut out of a recording would sound like a cut-off word."""
    speech = corpus.trimmed(soxr.resample(samples, 8000, RATE_HZ), RATE_HZ, 40)
    fade = np.linspace(0, 1, RATE_HZ // 25)
    speech[: len(fade)] *= fade
    speech[-len(fade) :] *= fade[::-1]
    return speech


def _save(samples: np.ndarray, stem: Path, random: np.random.Generator) -> Path:
    line = random.choice(["g711", "g711", "mp3", "wideband"])
    if line == "wideband":
        soundfile.write(path := stem.with_suffix(".flac"), samples, RATE_HZ)
        return path
    lanes = [through_codec(Utterance(lane.astype(np.float32), RATE_HZ), "g711") for lane in samples.T]
    path = stem.with_suffix(".mp3" if line == "mp3" else ".wav")
    soundfile.write(path, np.stack([lane.samples for lane in lanes], axis=1), 8000)
    return path
