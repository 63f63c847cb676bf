"""How far a round has come, and how well its raters agree."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median

import numpy as np

from secondear.features.validation.analysis.evidence import CORRELATION
from secondear.features.validation.analysis.scales import point_between
from secondear.records.estimate import Estimate
from secondear.records.result import Result
from secondear.records.round import Agreed, Assignment, Round, RoundItem
from secondear.records.rubric import Dimension
from secondear.stats import intervals
from secondear.stats.arrays import codes
from secondear.stats.bootstrap import Bootstrap
from secondear.stats.nominal import NominalAlpha, tallies
from secondear.stats.ranks import OrdinalAlpha

_RESAMPLES = 1000


@dataclass(frozen=True, kw_only=True)
class RaterProgress:
    rater: str
    languages: tuple[str, ...]
    assigned: int
    done: int
    hours_left: float
    median_seconds: float | None  # for an item
    within_one: Estimate  # of the others' mean
    severity: Estimate  # their answer minus the others' mean, in points: below 0 is harsh
    practice_right: Estimate
    same_category: Estimate  # as another rater of the item
    practice_notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Dispute:
    id: str
    key: str
    dimension: str
    answers: dict[str, str]  # by rater
    notes: dict[str, str]
    settled: Agreed | None


@dataclass(frozen=True, kw_only=True)
class RoundProgress(Result):
    round: Round
    items: int  # without those for practice
    assigned: int
    done: int
    short_of_raters: int
    raters: list[RaterProgress]
    alpha: dict[str, Estimate]  # by dimension
    disputes: list[Dispute]

    def asks_for(self, answer: str) -> bool:
        return any(dimension.answer == answer for dimension in self.round.rubric.dimensions)


def round_progress(
    round: Round,
    items: Sequence[RoundItem],
    assignments: Sequence[Assignment],
    ids: Mapping[str, str],
    agreed: Mapping[str, Mapping[str, Agreed]],
) -> RoundProgress:
    """Sums up a round's assignments. `ids` and `agreed` are keyed by conversation key."""
    by_id = {item.id: item for item in items}
    panels: dict[str, list[Assignment]] = {item.id: [] for item in items if item.purpose != "practice"}
    for assignment in assignments:
        if assignment.item in panels:
            panels[assignment.item].append(assignment)
    real = [assignment for panel in panels.values() for assignment in panel]
    disputes = []
    for item_id, panel in panels.items():
        key = by_id[item_id].conversation
        for dimension in round.rubric.dimensions:
            if _is_disputed(dimension, panel):
                disputes.append(_dispute(ids[key], key, dimension, panel, agreed[key].get(dimension.name)))
    raters = dict.fromkeys([*round.raters, *(assignment.rater for assignment in assignments)])
    return RoundProgress(
        round=round,
        items=len(panels),
        assigned=len(real),
        done=sum(assignment.done for assignment in real),
        short_of_raters=sum(len(panel) < round.raters_per_item for panel in panels.values()),
        raters=[
            _rater(round, name, [a for a in assignments if a.rater == name], by_id, panels) for name in raters
        ],
        alpha={
            dimension.name: _alpha(dimension, list(panels.values())) for dimension in round.rubric.dimensions
        },
        disputes=sorted(disputes, key=lambda dispute: (bool(dispute.settled), dispute.id)),
    )


def _dispute(
    id: str, key: str, dimension: Dimension, panel: Sequence[Assignment], settled: Agreed | None
) -> Dispute:
    answers = {}
    notes = {}
    for assignment in panel:
        if answer := assignment.response.answers.get(dimension.name):
            answers[assignment.rater] = answer
        if assignment.response.note:
            notes[assignment.rater] = assignment.response.note
    return Dispute(id=id, key=key, dimension=dimension.name, answers=answers, notes=notes, settled=settled)


def _values(dimension: Dimension, panel: Sequence[Assignment]) -> dict[str, int]:
    """Returns each rater's points, or the place of their category."""
    answers = {assignment.rater: assignment.response.answers.get(dimension.name, "") for assignment in panel}
    is_category = dimension.answer == "category"
    values = (
        {name: place for place, name in enumerate(dimension.anchors)} if is_category else dimension.points
    )
    return {rater: values[answer] for rater, answer in answers.items() if answer in values}


def _is_disputed(dimension: Dimension, panel: Sequence[Assignment]) -> bool:
    values = _values(dimension, panel).values()
    return bool(values) and max(values) - min(values) > _point(dimension)


def _point(dimension: Dimension) -> float:
    if dimension.answer == "category":
        return 0
    return point_between(min(dimension.points.values()), max(dimension.points.values()))


def _rater(
    round: Round,
    name: str,
    assignments: Sequence[Assignment],
    items: Mapping[str, RoundItem],
    panels: Mapping[str, Sequence[Assignment]],
) -> RaterProgress:
    real = [assignment for assignment in assignments if assignment.item in panels]
    gaps = [
        item_gaps for assignment in real if (item_gaps := list(_gaps(round, name, panels[assignment.item])))
    ]
    same_categories = [list(_same_category(round, name, panels[assignment.item])) for assignment in real]
    practice: dict[str, list[bool]] = defaultdict(list)
    for assignment in assignments:
        if not assignment.done:
            continue
        for dimension, agreed in items[assignment.item].agreed.items():
            practice[assignment.item].append(assignment.response.answers[dimension] == agreed.answer)
    seconds = [
        assignment.response.seconds for assignment in real if assignment.done and assignment.response.seconds
    ]
    return RaterProgress(
        rater=name,
        languages=round.raters.get(name, ()),
        assigned=len(real),
        done=sum(assignment.done for assignment in real),
        hours_left=sum(items[assignment.item].minutes for assignment in assignments if not assignment.done)
        / 60,
        median_seconds=median(seconds) if seconds else None,
        within_one=_share([[is_near for _, is_near in item_gaps] for item_gaps in gaps]),
        severity=intervals.mean(np.array([fmean(gap for gap, _ in item_gaps) for item_gaps in gaps])),
        practice_right=_share(list(practice.values())),
        practice_notes=[a.response.note for a in assignments if a.item not in panels and a.response.note],
        same_category=_share([same for same in same_categories if same]),
    )


def _gaps(round: Round, rater: str, panel: Sequence[Assignment]) -> Iterator[tuple[float, bool]]:
    for dimension in round.rubric.dimensions:
        others = _values(dimension, panel)
        if dimension.answer == "scale" and (value := others.pop(rater, None)) is not None and others:
            gap = value - fmean(others.values())
            yield gap, abs(gap) <= _point(dimension)


def _same_category(round: Round, rater: str, panel: Sequence[Assignment]) -> Iterator[bool]:
    for dimension in round.rubric.dimensions:
        others = _values(dimension, panel)
        if dimension.answer == "category" and (category := others.pop(rater, None)) is not None:
            yield from (category == other for other in others.values())


def _share(by_item: Sequence[Sequence[bool]]) -> Estimate:
    hits = np.array([sum(item) for item in by_item], float)
    counts = np.array([len(item) for item in by_item], float)
    return intervals.share(hits, counts)


def _alpha(dimension: Dimension, panels: Sequence[Sequence[Assignment]]) -> Estimate:
    shared = [values for panel in panels if len(values := list(_values(dimension, panel).values())) > 1]
    if not shared:
        return Estimate(reason="no item has two ratings yet")
    item = codes(np.repeat(np.arange(len(shared)), [len(values) for values in shared]))
    given = np.concatenate(shared)
    alpha = (
        NominalAlpha(tallies(item, given, len(shared), len(dimension.anchors)))
        if dimension.answer == "category"
        else OrdinalAlpha(item, given.astype(float), len(shared))
    )
    draws = Bootstrap(np.arange(len(shared)), _RESAMPLES, 0)(alpha)[0]
    return draws.estimate(alpha.n, CORRELATION, "all ratings are the same")
