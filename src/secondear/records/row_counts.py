"""What became of every row that an analysis or a run read."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self


@dataclass(frozen=True, kw_only=True)
class RowCounts:
    """The rows used and the rows left out must add up to the rows read."""

    read: int = 0
    used: int = 0
    left_out: Mapping[str, int] = field(default_factory=dict)  # by reason, such as "no value for reward"

    def __post_init__(self) -> None:
        if self.read != self.used + sum(self.left_out.values()):
            raise ValueError(f"the rows do not add up: {self}")

    @classmethod
    def all_used(cls, count: int) -> Self:
        return cls(read=count, used=count)

    def without(self, count: int, reason: str) -> Self:
        """Moves some of the rows that were used so far to those left out."""
        if not count:
            return self
        left_out = {**self.left_out, reason: self.left_out.get(reason, 0) + count}
        return type(self)(read=self.read, used=self.used - count, left_out=left_out)

    def __add__(self, other: Self) -> Self:
        left_out = Counter(self.left_out) + Counter(other.left_out)
        return type(self)(read=self.read + other.read, used=self.used + other.used, left_out=dict(left_out))

    def __str__(self) -> str:
        counts = f"Rows: {self.read:,} read, {self.used:,} used"
        if not self.left_out:
            return f"{counts}."
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in self.left_out.items())
        return f"{counts}, {self.read - self.used:,} left out ({reasons})."
