"""faster-whisper's speech detector alone, on each channel of each call in a folder."""

import os
import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
from faster_whisper.vad import get_speech_timestamps

for path in Path(sys.argv[1]).glob("*.wav"):
    samples, rate_hz = soundfile.read(path, dtype="float32")
    for channel in np.ascontiguousarray(soxr.resample(samples, rate_hz, 16000).T):
        get_speech_timestamps(channel)
