"""Encoding MP3."""

import io
from collections.abc import Iterable

import numpy as np

from secondear.audio.stream import Samples


def to_mp3(
    blocks: Iterable[Samples], rate_hz: int, bits_per_s: int | None = None, layout: str = "mono"
) -> bytes:
    """MP3 at a constant rate, so that seeking is exact. In stereo, a block has a row for each channel."""
    import av

    file = io.BytesIO()
    with av.open(file, "w", format="mp3", container_options={"id3v2_version": "0"}) as container:
        options = {"compression_level": "7", "joint_stereo": "0"}  # or one speaker leaks to the other side
        stream = container.add_stream("libmp3lame", rate_hz, options, layout=layout)
        assert isinstance(stream, av.AudioStream)
        stream.bit_rate = bits_per_s or (24_000 if rate_hz == 8000 else 32_000)
        for block in blocks:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(np.atleast_2d(block)), "fltp", layout)
            frame.sample_rate = rate_hz
            container.mux(stream.encode(frame) if block.size else [])
        container.mux(stream.encode(None))
    return file.getvalue()
