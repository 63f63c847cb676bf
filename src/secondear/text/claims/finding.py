"""What the checks of this folder find."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

MASK = re.compile(r"\[(?:masked|number|card_number|phone_number|email)\]")  # what masking leaves in a text


@dataclass(frozen=True)
class Finding:
    turn: int
    quotes: Mapping[str, str]  # cut from the turns as they are stored, so what is masked stays masked
