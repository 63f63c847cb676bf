"""Where two voices of a mixed recording speak at once, by the pyannote segmentation model."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from secondear.audio.model_files import fetch_files, is_downloaded
from secondear.audio.networks import network_in
from secondear.audio.recording import Recording
from secondear.audio.spans import Span, joined, overlap_s, runs
from secondear.records.errors import InputError

_REPOSITORY = "onnx-community/pyannote-segmentation-3.0"
_FILE = "onnx/model.onnx"
_RATE_HZ = 16000
_CHUNK_S = 10
_FIRST_PAIR_CLASS = 4  # the classes are silence, three single speakers, and three pairs
_LONGEST_BREAK_S = 0.25
_SHORTEST_S = 0.15


def has_overlap_model() -> bool:
    return is_downloaded(_REPOSITORY, [_FILE])


def overlap_model(file: str | None) -> Path:
    """The model's file, downloaded on first use unless one is given."""
    if file is None:
        what = "segmentation model (6 MB)"
        return fetch_files(_REPOSITORY, [_FILE], what, "the setting separation_model")[0]
    if not Path(file).is_file():
        raise InputError(f'separation_model: there is no file "{file}"')
    return Path(file).absolute()


def find_overlaps(recording: Recording, speech: Sequence[Span], model: Path) -> list[Span]:
    overlaps = []
    for window in recording.windows():
        samples = soxr.resample(window.mixed(), window.rate_hz, _RATE_HZ)
        length = _CHUNK_S * _RATE_HZ
        for start in range(0, len(samples), length):
            start_s = window.start_s + start / _RATE_HZ
            if not overlap_s(speech, start_s, start_s + _CHUNK_S):
                continue
            chunk = samples[start : start + length]
            chunk = np.pad(chunk, (0, length - len(chunk)))
            classes = _network(model).run(None, {"input_values": chunk[None, None]})[0][0].argmax(axis=1)
            step_s = _CHUNK_S / len(classes)
            for first, last in runs(classes >= _FIRST_PAIR_CLASS):
                overlaps.append((round(start_s + first * step_s, 2), round(start_s + last * step_s, 2)))
    return [(a, b) for a, b in joined(overlaps, _LONGEST_BREAK_S) if b - a >= _SHORTEST_S]


@cache
def _network(model: Path) -> Any:
    return network_in(model, threads=1)
