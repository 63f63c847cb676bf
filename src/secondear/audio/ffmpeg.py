"""Compressed and streamed audio, through PyAV."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from secondear.audio.stream import BLOCK_SAMPLES, CUT_SHORT, Samples, Stream
from secondear.records.errors import InputError

# FFmpeg also reads playlists, which could make it open other files or addresses.
_CONTAINERS = "aac,ac3,aiff,amr,asf,au,avi,caf,flac,flv,gsm,matroska,mov,mp3,mpegts,ogg,w64,wav,wv"
_CLOCK_JITTER_S = 0.1


def open_with_ffmpeg(file: BinaryIO, stack: ExitStack, warnings: list[str], ignore_length: bool) -> Stream:
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
    if ignore_length:
        options["ignore_length"] = "1"
    try:
        container = stack.enter_context(av.open(file, "r", options=options, metadata_errors="ignore"))
    except (av.FFmpegError, OSError) as error:
        raise InputError(
            "it is not audio in a known format, or its header is damaged; "
            "export it again as WAV, FLAC, MP3, Opus, M4A or WebM"
        ) from error
    if not container.streams.audio:
        raise InputError("it has no audio track; export it again with sound")
    audio = container.streams.audio[0]
    if audio.codec_context is None or not audio.rate or not audio.channels:
        raise InputError("its audio codec is unknown or its header is damaged; export it again as WAV")
    if len(container.streams.audio) > 1:
        warnings.append("The file has several audio tracks; only the first was read.")
    stated_s = container.duration / av.time_base if container.duration else None
    return Stream(
        rate_hz=audio.rate,
        channels=audio.channels,
        stated_s=stated_s,
        blocks=_blocks(_frames(container, warnings), audio.rate, audio.channels, stated_s, warnings),
        warnings=warnings,
    )


def _frames(container: InputContainer, warnings: list[str]) -> Iterator[av.AudioFrame]:
    damaged = False
    try:
        for packet in container.demux(container.streams.audio[0]):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                damaged = True
    except av.FFmpegError:
        damaged = True
    if damaged:
        warnings.append("Parts of the file are damaged and could not be read.")


def _blocks(
    frames: Iterator[av.AudioFrame], rate_hz: int, channels: int, stated_s: float | None, warnings: list[str]
) -> Iterator[Samples]:
    pending = av.AudioFifo()
    next_s = None
    missing_s = 0.0
    for frame in frames:
        if (frame.sample_rate, frame.layout.nb_channels) != (rate_hz, channels):
            raise InputError("its sample rate or channel count changes midway; export it again as WAV")
        # WebRTC recorders write no packets during silence: only the clock shows it.
        skipped_s = 0.0 if next_s is None or frame.time is None else frame.time - next_s
        if skipped_s > _CLOCK_JITTER_S:
            missing_s += skipped_s
            yield from _drain(pending, channels)
            for left in range(round(skipped_s * rate_hz), 0, -rate_hz):
                yield np.zeros((min(left, rate_hz), channels), np.float32)
        next_s = None if frame.time is None else frame.time + frame.samples / rate_hz
        frame.pts = None
        pending.write(frame)
        if pending.samples * channels >= BLOCK_SAMPLES:
            yield from _drain(pending, channels)
    yield from _drain(pending, channels)
    if missing_s > 1:
        warnings.append(
            "Stretches with no audio data, left out by the recorder or damaged, were read as silence."
        )
    # An MP3 without an index only guesses its length.
    if stated_s and next_s and next_s < 0.8 * stated_s - 1:
        warnings.append(CUT_SHORT)


def _drain(pending: av.AudioFifo, channels: int) -> Iterator[Samples]:
    if not pending.samples or (frame := pending.read()) is None:
        return
    values = frame.to_ndarray()
    samples = (values.T if frame.format.is_planar else values.reshape(-1, channels)).astype(np.float32)
    if values.dtype.kind != "f":
        samples /= 2 ** (8 * values.itemsize - 1)
    if values.dtype.kind == "u":
        samples -= 1
    yield samples
