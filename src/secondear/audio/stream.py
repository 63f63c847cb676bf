"""What a decoder hands over."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Samples: TypeAlias = NDArray[np.float32]

BLOCK_SAMPLES = 1 << 18
CUT_SHORT = "The file ends before its header says it should, so the call may be cut short."


@dataclass(frozen=True, kw_only=True)
class Stream:
    """An open file. Blocks are frames by channels; reading them may add to `warnings`."""

    rate_hz: int
    channels: int
    stated_s: float | None
    blocks: Iterator[Samples]
    warnings: list[str]
