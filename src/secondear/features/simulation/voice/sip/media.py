"""A SIP call's audio. The library keeps it in buffers, and sends a packet every 20 ms by its own clock."""

from contextlib import suppress

import numpy as np
from baresip import AudioNotActive, AudioRestarted, Call

from secondear.audio.stream import Samples
from secondear.audio.telephony import FRAME_S, MULAW_HZ, to_pcm
from secondear.audio.utterance import Utterance

POLL_S = 0.008
# On average a frame waits half a packet for the library's clock, then 6 ms in its encoder's queue, as timed
# on loopback; and what arrives waits half a poll.
OWN_DELAY_S = FRAME_S / 2 + 0.006 + POLL_S / 2
FRAME_SAMPLES = round(FRAME_S * MULAW_HZ)
_SAMPLE_BYTES = 2
_BUFFER_BYTES = 2 * MULAW_HZ * _SAMPLE_BYTES
_PITCH_PERIODS = range(32, 81)  # in samples: 250 to 100 Hz, or two periods of a higher voice


def received(call: Call) -> list[Samples]:
    """Takes what has arrived, in pieces of up to 20 ms. There is none while the audio is being set up."""
    with suppress(AudioNotActive, AudioRestarted):
        if data := call.audio.read(_BUFFER_BYTES):
            samples = Utterance.of_pcm(data, MULAW_HZ).samples
            return [samples[start : start + FRAME_SAMPLES] for start in range(0, len(samples), FRAME_SAMPLES)]
    return []


def hurried(frame: Samples) -> Samples:
    """Shortens a frame of speech by one pitch period, which keeps its pitch and its words."""
    period = min(_PITCH_PERIODS, key=lambda n: float(np.square(frame[:n] - frame[n : 2 * n]).mean()))
    fade = np.linspace(0, 1, period, dtype=np.float32)
    joined = frame[:period] * (1 - fade) + frame[period : 2 * period] * fade
    return np.concatenate([joined, frame[2 * period :]])


def unsent_s(call: Call) -> float:
    with suppress(AudioNotActive):
        return int(call.audio.info().tx_buffered) / _SAMPLE_BYTES / MULAW_HZ
    return 0.0


def queue(call: Call, samples: Samples) -> int:
    """Returns the number of samples that the buffer had room for."""
    with suppress(AudioNotActive, AudioRestarted):
        return int(call.audio.write(to_pcm(samples))) // _SAMPLE_BYTES
    return 0
