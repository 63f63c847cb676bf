"""Calls laid out from the bundled samples' speech, and ways to run the product on them."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import soxr

from benchmarks.corpus import CHANNELS, trimmed
from secondear.audio.decode import open_audio
from secondear.features.run.run import SAMPLES
from secondear.pipeline.jobs import Scoring
from secondear.records.conversation import Conversation, Track
from secondear.records.scored import ScoredConversation
from secondear.records.settings import Timing
from secondear.scorers.signal import SignalMeasures
from tests.forks import fork

RATE = 16000


@cache
def _turn(call, role, number):
    turn = [t for t in json.loads((SAMPLES / f"{call}.json").read_text())["turns"] if t["role"] == role][
        number
    ]
    samples, rate = soundfile.read(SAMPLES / f"{call}.opus")
    part = samples[round(turn["start_s"] * rate) : round(turn["end_s"] * rate), CHANNELS[role]]
    part = trimmed(soxr.resample(part, rate, RATE), RATE, 30)
    return part * 0.05 / part.std()


def greeting():
    """About 3 s, in the agent's voice."""
    return _turn("call-01", "agent", 0)


def question():
    return _turn("call-01", "caller", 0)


def answer():
    return _turn("call-01", "agent", 1)


def monologue():
    return np.concatenate([_turn("call-04", "agent", 1), answer(), _turn("call-12", "agent", 1)])


def okay():
    return _turn("call-03", "caller", 1)


def seconds(samples):
    return len(samples) / RATE


def call(caller=(), agent=(), tail_s=1.0):
    """Each speaker's part is a list of (start in seconds, samples)."""
    end_s = max(start_s + seconds(samples) for start_s, samples in [*caller, *agent])
    result = np.zeros((round((end_s + tail_s) * RATE), 2))
    for channel, parts in enumerate((caller, agent)):
        for start_s, samples in parts:
            result[round(start_s * RATE) :][: len(samples), channel] += samples
    return result


def exchange(gap_s=0.8, reply=None):
    """A greeting, a question at 5 s, and the reply after the gap."""
    reply_s = 5 + seconds(question()) + gap_s
    return call([(5, question())], [(0.5, greeting()), (reply_s, answer() if reply is None else reply)])


def write(path, samples, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples if rate == RATE else soxr.resample(samples, RATE, rate), rate, **options)
    return path


def stereo(path):
    return tuple(Track(uri=str(path), channel=channel, role=role) for role, channel in CHANNELS.items())


def measure(path) -> ScoredConversation:
    """The signal measures of one file, without a workspace or workers."""
    with open_audio(str(path)) as stream:
        tracks = stereo(path) if stream.channels == 2 else (Track(uri=str(path)),)
    conversation = Conversation(
        id="call", source=str(path), tracks=tracks, channel_map_declared=len(tracks) == 2
    )
    return Scoring(scorers=[SignalMeasures(Timing())]).job(conversation, []).done().scored


def moments(scored, kind):
    return [moment for moment in scored.moments if moment.kind == kind]


def command(*arguments):
    with TemporaryDirectory() as folder:
        outputs = Path(folder, "out"), Path(folder, "errors")
        (process := fork(arguments, *outputs)).join(300)
        process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, *map(Path.read_text, outputs))


def fresh_command(*arguments, **options):
    words = [sys.executable, "-m", "secondear", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, timeout=300, **options)
