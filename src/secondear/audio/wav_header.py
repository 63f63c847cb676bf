"""The ways in which a WAV header misleads decoders without their noticing."""

import struct
from typing import BinaryIO, Literal

from secondear.records.errors import InputError

_PCM = 1
_MOST_CHUNKS = 1000
_PLACEHOLDER_BYTES = 0x7FFF0000  # streaming recorders write this, or more, for "length unknown"


def stated_length(file: BinaryIO, file_bytes: int) -> Literal["right", "unknown", "too_long"]:
    """How the header's length of audio compares with the file. Other formats count as right."""
    head = file.read(12)
    if head[:4] != b"RIFF" or head[8:] != b"WAVE":
        return "right"
    for _ in range(_MOST_CHUNKS):
        if len(chunk := file.read(8)) < 8:
            break
        name, size = struct.unpack("<4sI", chunk)
        start = file.tell()
        if name == b"fmt " and len(body := file.read(16)) == 16:
            _check_sample_width(body)
        if name == b"data":
            if start + size > file_bytes + 1:
                return "unknown" if size >= _PLACEHOLDER_BYTES else "too_long"
            file.seek(start + size + size % 2)
            # A recorder that died leaves the length of its last flush, and audio where a chunk would be.
            more_audio = file_bytes - file.tell() > 1024 and not file.read(3).isalpha()
            return "unknown" if more_audio or size == 0 else "right"
        file.seek(start + size + size % 2)
    return "right"


def _check_sample_width(format_chunk: bytes) -> None:
    tag, channels, _, _, frame_bytes, bits = struct.unpack("<HHIIHH", format_chunk)
    if tag != _PCM or not channels:
        return
    if bits > 32:
        raise InputError(f"{bits}-bit integer samples are not supported; save it as 16-, 24- or 32-bit WAV")
    if frame_bytes // channels > (bits + 7) // 8:
        raise InputError(
            f"its header puts {bits}-bit samples in {frame_bytes // channels} bytes each without saying "
            "which bits count; save it as standard 16- or 24-bit WAV"
        )
