"""What the checks of this folder find."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    turn: int
    quotes: Mapping[str, str]  # cut from the turns as they are stored, so what is masked stays masked
