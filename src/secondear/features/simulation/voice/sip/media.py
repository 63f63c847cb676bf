"""A SIP call's audio. The library keeps it in buffers, and sends a packet every 20 ms by its own clock."""

from contextlib import suppress

import numpy as np
from baresip import AudioNotActive, AudioRestarted, Call

from secondear.audio.stream import Samples
from secondear.audio.telephony import FRAME_S, MULAW_HZ, to_pcm

POLL_S = 0.005
FRAME_SAMPLES = round(FRAME_S * MULAW_HZ)
_SAMPLE_BYTES = 2


def received(call: Call) -> list[Samples]:
    """Takes what has arrived, in pieces of up to 20 ms. There is none while the audio is being set up."""
    pieces = []
    with suppress(AudioNotActive, AudioRestarted):
        while data := call.audio.read(FRAME_SAMPLES * _SAMPLE_BYTES):
            pieces.append(np.frombuffer(data, np.int16) / np.float32(32768))
    return pieces


def unsent_s(call: Call) -> float:
    with suppress(AudioNotActive):
        return call.audio.info().tx_buffered / _SAMPLE_BYTES / MULAW_HZ
    return 0.0


def queue(call: Call, samples: Samples) -> int:
    """Returns the number of samples that the buffer had room for."""
    with suppress(AudioNotActive, AudioRestarted):
        return call.audio.write(to_pcm(samples)) // _SAMPLE_BYTES
    return 0
