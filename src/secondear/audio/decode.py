"""Any audio file to blocks of samples."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

import soundfile

from secondear.audio.stream import BLOCK_SAMPLES, CUT_SHORT, Samples, Stream
from secondear.audio.wav_header import stated_length
from secondear.records.errors import InputError
from secondear.records.uri import open_whole

LONGEST_S = 6 * 3600
RATES_HZ = (2000, 768_000)
MOST_CHANNELS = 32
# libsndfile is the faster and the more exact on these; FFmpeg on all else.
_SOUNDFILE_MAGIC = (b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b"fLaC", b".snd", b"NIST")


@contextmanager
def open_audio(uri: str) -> Iterator[Stream]:
    with ExitStack() as stack:
        with opening():
            stream = stream_of(stack.enter_context(open_whole(uri)), stack)
        yield stream


@contextmanager
def opening() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"the file cannot be opened: {error.strerror or error}") from error


def stream_of(file: BinaryIO, stack: ExitStack) -> Stream:
    stream = _open_stream(file, stack)
    if not RATES_HZ[0] <= stream.rate_hz <= RATES_HZ[1]:
        raise InputError(
            f"its sample rate, {stream.rate_hz} Hz, is outside {RATES_HZ[0]} to {RATES_HZ[1]} Hz; "
            "check how it was exported"
        )
    if stream.channels > MOST_CHANNELS:
        raise InputError(f"it has {stream.channels} channels; export at most {MOST_CHANNELS}")
    check_duration(stream.stated_s or 0)
    return stream


def check_duration(duration_s: float) -> None:
    if duration_s > LONGEST_S:
        raise InputError(f"it is longer than the limit of {LONGEST_S // 3600} hours; split it into calls")


def _open_stream(file: BinaryIO, stack: ExitStack) -> Stream:
    file_bytes = file.seek(0, 2)
    if not file_bytes:
        raise InputError("the file is empty (0 bytes); export it again")
    file.seek(0)
    length = stated_length(file, file_bytes)
    warnings = []
    if length == "too_long":
        warnings.append(CUT_SHORT)
    file.seek(0)
    magic = file.read(4)
    file.seek(0)
    if magic in _SOUNDFILE_MAGIC and length != "unknown":
        try:
            sound = stack.enter_context(soundfile.SoundFile(file))
        except soundfile.LibsndfileError:
            file.seek(0)
        else:
            if 0 < sound.frames < 1 << 62:  # a streamed FLAC does not know its length
                return Stream(
                    rate_hz=sound.samplerate,
                    channels=sound.channels,
                    stated_s=sound.frames / sound.samplerate,
                    blocks=_soundfile_blocks(sound),
                    warnings=warnings,
                )
            file.seek(0)
    from secondear.audio.ffmpeg import open_with_ffmpeg  # slow to import, and most calls are WAV

    return open_with_ffmpeg(file, stack, warnings, ignore_length=length == "unknown")


def _soundfile_blocks(sound: soundfile.SoundFile) -> Iterator[Samples]:
    frames_read = 0
    try:
        while len(block := sound.read(BLOCK_SAMPLES // sound.channels, "float32", always_2d=True)):
            frames_read += len(block)
            yield block
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"the audio is damaged or cut short after {frames_read / sound.samplerate:.0f} s; export it again"
        ) from error
