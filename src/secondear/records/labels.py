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
Features: TypeAlias = Literal["ngrams", "embeddings", "both", "lora", "measures", "ngrams+measures"]
Measured: TypeAlias = Mapping[tuple[str, str], float]  # by source and metric; what is missing has no entry
Values = TypeVar("Values", float, NDArray[np.float64])

PATTERNS = "patterns"
SMALL = "small:"
CASCADE = "cascade:"
LEARNED_FROM = "learned_from"  # in a judgement's details: the judge was trained on this conversation


@dataclass(frozen=True, kw_only=True)
class Label:
    conversation: Conversation
    value: float
    origin: LabelOrigin
    by: tuple[str, ...]
    by_model: Mapping[str, float] = field(default_factory=dict)  # what each large judge said
    cost_usd: Mapping[str, float | None] = field(default_factory=dict)
    pattern_hit: bool = False
    measured: Measured = field(default_factory=dict)

    @property
    def has_words(self) -> bool:
        return self.conversation.has_words

    @property
    def group(self) -> str:
        """Labels that share this stay on one side of any split."""
        user = self.conversation.user
        if user:
            return f"user {user}"
        if self.has_words:
            return f"text {self.conversation.transcript_hash}"
        return f"recording {self.conversation.recording_hash}"


def marks_of(conversation: Conversation) -> set[str]:
    """Returns the hashes by which a conversation is known again, even under another id."""
    hashes = (conversation.transcript_hash if conversation.has_words else None, conversation.recording_hash)
    return {mark for mark in hashes if mark}


@dataclass(frozen=True, kw_only=True)
class LearnedMeasure:
    """A measure that a small judge weighs by its rank among the values seen in training."""

    source: str
    metric: str
    knots: tuple[float, ...]  # values, in order
    ranks: tuple[float, ...]  # of the knots, from -0.5 to 0.5
    is_usual: bool  # nearly every training conversation had it
    weight: float = 0.0
    if_missing: float = 0.0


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
    measures: tuple[LearnedMeasure, ...] = ()
    learned_from: tuple[str, ...] = ()  # hashes of the conversations that it was trained on
