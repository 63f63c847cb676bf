"""A request to a model, in no provider's form."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Audio:
    data: bytes
    format: Literal["wav", "mp3"]  # all that every provider takes


@dataclass(frozen=True, kw_only=True)
class Prompt:
    instructions: str
    text: str
    schema: Mapping[str, Any]
    audio: Audio | None = None
    audio_s: float = 0.0  # known before the audio is made, for estimates
