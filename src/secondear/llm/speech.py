"""Speech to and from a model."""

import base64
import json
import re
from collections.abc import Sequence
from contextlib import suppress

from secondear.audio.mp3 import to_mp3
from secondear.audio.utterance import Utterance
from secondear.llm.prompt import Audio
from secondear.records.reply import Reply

_MOST_BYTES = 14 << 20  # as base64, inside the 20 MB that every provider takes
_MP3_RATE_HZ = 24_000
_MP3_BITS_PER_S = 64_000


def sendable(files: Sequence[bytes]) -> tuple[list[Audio], float]:
    """Returns the audio of one request's turns, and its length in seconds.

    WAV is kept as it is if it fits.
    """
    sounds = [Utterance.decoded(file) for file in files]
    duration_s = sum(sound.duration_s for sound in sounds)
    wavs = [file if file[:4] == b"RIFF" else sound.wav() for file, sound in zip(files, sounds, strict=True)]
    if sum(map(len, wavs)) <= _MOST_BYTES:
        return [Audio(data=wav, format="wav") for wav in wavs], duration_s
    packed = (to_mp3([sound.at(_MP3_RATE_HZ).samples], _MP3_RATE_HZ, _MP3_BITS_PER_S) for sound in sounds)
    return [Audio(data=data, format="mp3") for data in packed], duration_s


def spoken_part(reply: Reply) -> str | Utterance | None:
    """Returns the provider's transcript of a spoken reply, or else its sound. None means it has neither."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        body = json.loads(reply.raw)
        if "choices" in body:
            audio = body["choices"][0]["message"]["audio"]
            return audio.get("transcript") or Utterance.decoded(base64.b64decode(audio["data"]))
        blobs = [
            part["inlineData"] for part in body["candidates"][0]["content"]["parts"] if "inlineData" in part
        ]
        data = b"".join(base64.b64decode(blob["data"], altchars=b"-_") for blob in blobs)
        rate_hz = pcm_rate_hz(blobs[0]["mimeType"])
        return Utterance.of_pcm(data, rate_hz) if rate_hz else Utterance.decoded(data)
    return None


def pcm_rate_hz(media_type: str) -> int | None:
    """Reads the sample rate from a media type such as Gemini's audio/pcm;rate=24000."""
    match = re.search(r"rate=([1-9]\d{3,4})\b", media_type)
    return int(match[1]) if match else None
