"""What a source said about a conversation, and its evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeAlias

from secondear.records.conversation import Role
from secondear.records.fingerprint import fingerprint

# A person rates blind. A reviewer has seen the scores, so validates nothing.
SourceKind: TypeAlias = Literal["person", "reviewer", "judge", "measure", "rule", "outcome"]
Status: TypeAlias = Literal["scored", "not_applicable", "cannot_tell", "failed"]

FAULT_SEVERITY = 0.3  # anything milder is listed, but does not make a call count as faulty
WITH_TOOLS = "+tools"  # ends the name of a judge that may look things up
SIGNAL_DEFECTS = ("clipping", "resampling", "noise", "dropout", "echo", "truncation", "overdub")
LINE_SOUNDS = ("ringback", "busy_tone", "hold_music", "keypad_tone")
# The kinds of moment that are found in the words and go to review, each with the metric that counts it.
WORD_FAULTS = {
    "misheard_value": "misheard_values",
    "misspoken_value": "misspoken_values",
    "wrong_readback": "wrong_readbacks",
    "invented_argument": "invented_arguments",
    "unbacked_claim": "unbacked_claims",
}
WORD_FINDINGS = (*WORD_FAULTS, "voicemail", "phone_menu")
# Metrics that say a recording and its log disagree.
SUSPECT_RECORDING = ("suspect_duration", "suspect_offset")


@dataclass(frozen=True, kw_only=True)
class Moment:
    """Something that happened. Severity runs from 0 (no fault) to 1 (it spoils the call)."""

    kind: str
    role: Role | None = None
    start_s: float | None = None
    end_s: float | None = None
    turn: int | None = None
    severity: float = 0.0
    measurements: Mapping[str, bool | int | float] = field(default_factory=dict)
    # The words behind it, in reading order, such as {"said": "MZ30GI", "heard": "MZ30GY"}.
    quotes: Mapping[str, str] = field(default_factory=dict)

    @property
    def span_s(self) -> tuple[float, float]:
        if self.start_s is None or self.end_s is None:
            raise ValueError(f"this {self.kind} moment has no times")
        return self.start_s, self.end_s

    @property
    def duration_s(self) -> float:
        start_s, end_s = self.span_s
        return round(end_s - start_s, 3)


@dataclass(frozen=True, kw_only=True)
class Metric:
    name: str
    low: float | None = None
    high: float | None = None
    better: Literal["higher", "lower"] | None = None
    definition: str | None = None  # a hash of the wording, for a metric that a rubric defines
    kind: Literal["number", "category", "text"] = "number"


@dataclass(frozen=True, kw_only=True)
class Source:
    """Who or what gives scores. The fingerprint covers all that decides its output."""

    kind: SourceKind
    name: str
    fingerprint: str
    metrics: tuple[Metric, ...] = ()

    def metric(self, name: str) -> Metric:
        return next((metric for metric in self.metrics if metric.name == name), Metric(name=name))

    def takes_over_from(self, other: Self) -> bool:
        """Whether what this source says of a conversation outdates what the other said."""
        if (self.kind, self.name) != (other.kind, other.name):
            return False
        ours, theirs = ({metric.name for metric in source.metrics} for source in (self, other))
        return bool(self.kind == "measure" or ours & theirs or not (ours and theirs))


REVIEW = Source(kind="reviewer", name="review", fingerprint=fingerprint("review"))


def rater_source(kind: SourceKind, name: str, metric: Metric) -> Source:
    """A rater has a source for each dimension, so a new rating replaces only that dimension's."""
    return Source(kind=kind, name=name, fingerprint=fingerprint(kind, name, metric), metrics=(metric,))


@dataclass(frozen=True, kw_only=True)
class Score:
    """A value, or an answer in words, exists only when the status is `scored`.

    `part` names a turn or a rubric item.
    """

    metric: str
    value: float | None = None
    status: Status = "scored"
    reason: str = ""
    moments: tuple[Moment, ...] = ()
    part: str | None = None
    answer: str | None = None  # a category or a short text, in place of a value

    def __post_init__(self) -> None:
        if (self.value is None and self.answer is None) == (self.status == "scored"):
            raise ValueError(f"{self.metric}: status {self.status} does not go with value {self.value}")


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """One pass of one source over one conversation; it is stored whole or not at all.

    `input_hash` covers what the source was given, so that an unchanged pass is not made twice.
    """

    source: Source
    input_hash: str
    scores: tuple[Score, ...] = ()
    moments: tuple[Moment, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    repeat: int = 0

    @property
    def failed(self) -> bool:
        return any(score.status == "failed" for score in self.scores)
