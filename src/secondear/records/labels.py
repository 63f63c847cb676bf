"""Labels to learn from, and what is kept of a judge that learned them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from secondear.records.conversation import Conversation
from secondear.records.recipe import Recipe
from secondear.records.score import Metric

# "data" is an attribute or a measure: it came with the conversation, and we cannot tell from whom.
LabelOrigin: TypeAlias = Literal["person", "model", "data"]
Features: TypeAlias = Literal["ngrams", "embeddings", "both", "lora"]
Values = TypeVar("Values", float, NDArray[np.float64])

PATTERNS = "patterns"
SMALL = "small:"
CASCADE = "cascade:"


@dataclass(frozen=True, kw_only=True)
class Label:
    conversation: Conversation
    value: float
    origin: LabelOrigin
    by: tuple[str, ...]
    by_model: Mapping[str, float] = field(default_factory=dict)  # what each large judge said
    cost_usd: Mapping[str, float | None] = field(default_factory=dict)
    pattern_hit: bool = False

    @property
    def group(self) -> str:
        """Labels that share this stay on one side of any split."""
        user = self.conversation.user
        return f"user {user}" if user else f"text {self.conversation.transcript_hash}"


@dataclass(frozen=True, kw_only=True)
class Target:
    """A metric, and the side of it that is flagged."""

    metric: Metric
    is_binary: bool
    cut: float
    flags_low: bool
    question: str | None = None

    def flagged(self, values: Values) -> NDArray[np.bool_]:
        return np.asarray(values < self.cut if self.flags_low else values > self.cut)

    def __str__(self) -> str:
        if self.is_binary:
            return f"{self.metric.name} {'fails' if self.flags_low else 'is true'}"
        return f"{self.metric.name} is {'under' if self.flags_low else 'over'} {self.cut:g}"


@dataclass(frozen=True, kw_only=True)
class LinearMap:
    slope: float
    intercept: float

    def __call__(self, values: Values) -> Values:
        return self.slope * values + self.intercept


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """What a cascade answers by itself."""

    uses_patterns: bool = False
    most_doubt: float = -1  # the small judge's chance of being wrong; under 0 it answers nothing


@dataclass(frozen=True, kw_only=True)
class Distilled:
    """A small judge's judge.json. Its weights lie beside it."""

    format: int = 1
    target: Target
    features: Features
    base_model: str | None  # that embeds, or that was tuned
    log_odds: LinearMap  # of being flagged, from the raw score
    rating: LinearMap
    flag_above: float  # the chance that flags as many as the labels did
    thresholds: Thresholds
    teacher: Recipe | None = None
    teacher_fingerprint: str | None = None
    labels: Mapping[str, int] = field(default_factory=dict)  # by origin
