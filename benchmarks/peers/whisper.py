"""faster-whisper with its own speech filter and word times, on each channel of each call in a folder."""

import os
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
from faster_whisper import WhisperModel, decode_audio

model = WhisperModel(sys.argv[1], device="cpu", compute_type="int8", cpu_threads=os.cpu_count())
for path in Path(sys.argv[2]).glob("*.wav"):
    for channel in decode_audio(str(path), split_stereo=True):
        list(model.transcribe(channel, vad_filter=True, word_timestamps=True)[0])
