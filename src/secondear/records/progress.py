"""How far a long job has come."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int | None


OnProgress: TypeAlias = Callable[[Progress], None]


def quietly(_: Progress) -> None:
    pass
