"""Sounds of the telephone line that are not speech: tones and hold music."""

from collections.abc import Mapping

from secondear.audio.screens.voice import Voice
from secondear.records.conversation import Role
from secondear.records.score import Moment


def find_line_sounds(voices: Mapping[Role | None, Voice], offset_s: float) -> list[Moment]:
    """Those in one window of a recording, which starts at `offset_s`."""
    return []
