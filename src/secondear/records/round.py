"""A rating round: which conversations people rate, on what, and what each has answered."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

from secondear.records.errors import InputError
from secondear.records.rubric import Dimension, Rubric
from secondear.records.score import Score, Status

SampleKind: TypeAlias = Literal["random", "stratified", "flagged"]
Purpose: TypeAlias = Literal["drawn", "flagged", "planted", "practice"]

CANNOT_TELL: Status = "cannot_tell"
NOT_APPLICABLE: Status = "not_applicable"


@dataclass(frozen=True, kw_only=True)
class Round:
    number: int = 0
    name: str
    rubric: Rubric  # as it was then, with only the chosen dimensions
    sample: SampleKind
    raters_per_item: int
    raters: Mapping[str, tuple[str, ...]]  # each with their languages; none means any
    tags: Mapping[str, tuple[str, ...]]  # each with its choices; none means free text
    seed: int
    created_at: datetime
    closed: bool = False


@dataclass(frozen=True, kw_only=True)
class Agreed:
    answer: str
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class RoundItem:
    id: str  # random, so that it tells nothing
    conversation: str  # a key
    purpose: Purpose
    minutes: float  # for one rater, roughly
    language: str | None = None
    family: str = ""  # items that share this go to the same raters, as a planted clip and its original must
    agreed: Mapping[str, Agreed] = field(default_factory=dict)  # for practice, by dimension


@dataclass(frozen=True, kw_only=True)
class Response:
    """All that one rater has said of one item. An answer is an anchor's name, or a status."""

    answers: Mapping[str, str] = field(default_factory=dict)
    note: str = ""
    tags: Mapping[str, str] = field(default_factory=dict)
    seconds: float = 0
    annotator: str = ""  # who it was in Label Studio


@dataclass(frozen=True, kw_only=True)
class Assignment:
    id: str  # random, and another for each rater
    round: int
    item: str
    rater: str
    position: int
    done: bool = False
    response: Response = field(default_factory=Response)


def choices(dimension: Dimension) -> dict[str, str]:
    """Every answer that a person may give, with what it means."""
    not_applicable = {NOT_APPLICABLE: dimension.not_applicable} if dimension.not_applicable else {}
    names = dimension.anchors if dimension.answer == "category" else dimension.points
    anchors = {name: dimension.anchors[name] for name in names}
    return {
        name: " ".join(text.split()) for name, text in (anchors | not_applicable | {CANNOT_TELL: ""}).items()
    }


def score_of(dimension: Dimension, answer: str, reason: str) -> Score:
    if answer not in choices(dimension):
        raise InputError(
            f'"{answer[:40]}" is no answer on {dimension.name}; use one of {", ".join(choices(dimension))}'
        )
    if dimension.answer == "category" and answer in dimension.anchors:
        return Score(metric=dimension.name, answer=answer, reason=reason)
    if answer in dimension.points:
        return Score(metric=dimension.name, value=dimension.points[answer], reason=reason)
    return Score(
        metric=dimension.name, status=CANNOT_TELL if answer == CANNOT_TELL else NOT_APPLICABLE, reason=reason
    )


def answer_of(dimension: Dimension, score: Score) -> str:
    if score.answer is not None:
        return score.answer
    return next((point for point, value in dimension.points.items() if value == score.value), score.status)
