"""What `sensitivity` finds. These fields are the keys of its JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, TypeAlias

from secondear.features.defects.analysis.clips import (
    Clip,
    Family,
)
from secondear.records.conversation import Failure
from secondear.records.estimate import Estimate
from secondear.records.result import Result
from secondear.records.row_counts import RowCounts
from secondear.records.view import View

Comparison: TypeAlias = Literal["non_inferior", "worse", "inconclusive"]
Control: TypeAlias = Literal["harmless_change", "same_audio"]

_UNRATED = Estimate(reason="people have not rated these clips")
NOT_AGAIN = "no original was scored twice"


@dataclass(frozen=True, kw_only=True)
class ListeningTrial:
    clip: Clip
    family: int
    noticed: bool
    rose: bool = False
    scores: tuple[float, float] | None = None  # of the original and of the damaged clip


@dataclass(frozen=True, kw_only=True)
class Cell:
    defect: str
    source: str
    kind: Literal["people", "judge", "screen"]
    dimension: str
    recall: Estimate
    by_severity: dict[str, Estimate]
    mean_fall: Estimate  # of the score, which shows a fall too small to count as noticing
    false_alarms: Estimate  # on the originals
    control: Control | None  # what the false alarms were counted on
    rises: Estimate  # the share of the damaged clips that scored as far above their original
    hears: bool | None  # recall is shown to exceed both of those; None where the false alarms are unknown
    against_people: Estimate = _UNRATED  # on the same dimension
    verdict: Comparison | None = None
    more_clips: int | None = None  # to settle an inconclusive verdict, if the shares stay as they are
    # The same three against the dimension on which people notice this defect most. Routing rests on these.
    keenest_dimension: str | None = None
    against_keenest: Estimate = _UNRATED
    keenest_verdict: Comparison | None = None
    keenest_more_clips: int | None = None


@dataclass(frozen=True, kw_only=True)
class Route:
    judge: str
    defect: str
    dimension: str  # the one that makes the judge's best case
    heard: bool
    to_people: bool
    reason: str


@dataclass(frozen=True, kw_only=True)
class SensitivityResult(Result):
    VIEW: ClassVar[View] = View("defects", module="views.sensitivity_page")

    results: list[Cell]
    routing: list[Route]
    originals: int
    damaged: int
    rows: RowCounts = field(default_factory=RowCounts)  # each is a score by a person or a judge
    stored: bool = False
    warnings: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    _trials: Mapping[tuple[str, str, str], Sequence[ListeningTrial]] = field(default_factory=dict, repr=False)
    _families: Sequence[Family] = field(default=(), repr=False)

    def examples(self, cell: Cell) -> Iterator[tuple[ListeningTrial, Clip]]:
        """Yields the cell's trials, each with its original."""
        for trial in self._trials[cell.defect, cell.source, cell.dimension]:
            yield from ((trial, original) for original in self._families[trial.family].originals[:1])
