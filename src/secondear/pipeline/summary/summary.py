"""A batch's summary: its figures, splits, warnings and worst conversations."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from secondear.pipeline.summary.figures import Batch, Figure
from secondear.pipeline.summary.judge_health import HealthTally, JudgeHealth
from secondear.pipeline.summary.outcomes import CategoryCount, OutcomeSummary, OutcomeTally
from secondear.pipeline.summary.splits import Splitter
from secondear.pipeline.summary.stages import LatencySummary, LatencyTally
from secondear.pipeline.summary.swaps import MirrorFinder
from secondear.pipeline.summary.unchecked import Unchecked, UncheckedTally
from secondear.records.incidents import badness, find_incidents
from secondear.records.score import FAULT_SEVERITY, Source
from secondear.records.scored import ScoredConversation
from secondear.records.selection import field_name
from secondear.records.unchecked import is_checked_at_all
from secondear.records.unreached import reached_nobody

MOST_RANKED = 10_000
_EXAMPLES = 3
_MOST_WARNINGS = 200


@dataclass(frozen=True, kw_only=True)
class Group:
    value: str
    conversations: int
    figures: list[Figure]


@dataclass(frozen=True, kw_only=True)
class Caution:
    """One warning, and the conversations that drew it."""

    text: str
    conversations: int
    examples: list[str]


@dataclass(frozen=True, kw_only=True)
class SideCount:
    """How many calls have the agent in one place (left, right or mixed), known in one way."""

    place: str
    basis: str
    calls: int


@dataclass(frozen=True, kw_only=True)
class Summary:
    conversations: int
    audio_s: float
    layouts: dict[str, int]
    origins: dict[str, int]
    languages: list[str]
    with_faults: int
    needs_review: int
    faults: dict[str, int]  # conversations, by the kind of moment that caused an incident
    judges: list[Source]
    judge_health: dict[str, JudgeHealth]
    figures: list[Figure]
    splits: dict[str, list[Group]]
    cautions: list[Caution]
    worst_keys: list[str]
    swap_warnings: dict[str, str]  # by key
    sides: list[SideCount] = field(default_factory=list)
    checked: int = 0  # the conversations whose sound or words were measured
    unchecked: list[Unchecked] = field(default_factory=list)
    latency: LatencySummary | None = None  # if any log reports a stage
    reached_no_person: int = 0  # these are left out of outcome rates
    outcomes: OutcomeSummary = field(default_factory=OutcomeSummary)
    categories: dict[str, list[CategoryCount]] = field(default_factory=dict)  # by dimension


def summarise(
    conversations: Iterable[ScoredConversation], by: Sequence[str] = (), asked: Sequence[str] = ()
) -> Summary:
    """`asked` names the judges that were meant to score every conversation."""
    unchecked = UncheckedTally(asked)
    checked = 0
    reached_no_person = 0
    batch = Batch()
    outcomes = OutcomeTally()
    # Most figures would only restate the outcome, so it splits them only on request.
    unsplit = set() if any(field_name(name, ()) == "outcome" for name in by) else {"outcome"}
    splitter = Splitter(by)
    mirrors = MirrorFinder()
    latency = LatencyTally()
    layouts: Counter[str] = Counter()
    origins: Counter[str] = Counter()
    faults: Counter[str] = Counter()
    languages: set[str] = set()
    cautions = _Cautions()
    health: dict[str, HealthTally] = {}
    sides: Counter[tuple[str, str]] = Counter()
    worst: list[tuple[float, int, str]] = []
    audio_s = 0.0
    with_faults = 0
    needs_review = 0
    for scored in conversations:
        incidents = find_incidents(scored)
        kinds = {incident.cause.kind for incident in incidents if incident.severity >= FAULT_SEVERITY}
        faults.update(kinds)
        if kinds:
            with_faults += 1
        if scored.needs_review:
            needs_review += 1
        audio_s += scored.scores.get("duration_s", 0)
        layouts[scored.layout] += 1
        origins[scored.conversation.origin] += 1
        rank = (badness(scored, incidents), -batch.size, scored.conversation.key)
        if len(worst) < MOST_RANKED:
            heapq.heappush(worst, rank)
        else:
            heapq.heappushpop(worst, rank)
        batch.add(scored, incidents)
        fields = scored.conversation.fields()
        categories = {name: value for name, value in scored.categories.items() if name not in unsplit}
        splitter.add(categories | fields)
        outcomes.add(scored)
        if "language" in fields:
            languages.add(str(fields["language"]))
        mirrors.add(scored)
        latency.add(scored)
        unchecked.add(scored)
        reached_no_person += reached_nobody(scored)
        checked += is_checked_at_all(scored)
        for name in scored.by_judge:
            health.setdefault(name, HealthTally(name)).add(scored)
        if (side := scored.conversation.agent_side) and scored.speakers in ("channels", "voices"):
            sides[_agent_place(scored), side.basis] += 1
        for text in scored.warnings:
            cautions.add(text, scored.id)
    for id, text in mirrors.warnings.values():
        cautions.add(text, id)
    return Summary(
        conversations=batch.size,
        audio_s=round(audio_s, 3),
        layouts=dict(layouts),
        origins=dict(origins),
        languages=sorted(languages),
        with_faults=with_faults,
        needs_review=needs_review,
        faults=dict(sorted(faults.items(), key=lambda item: (-item[1], item[0]))),
        judges=list(batch.judges.values()),
        judge_health={name: tally.result(batch.size) for name, tally in health.items()},
        figures=batch.figures(np.ones(batch.size, bool), with_histograms=True),
        splits={
            name: [
                Group(value=value, conversations=int(members.sum()), figures=batch.figures(members))
                for value, members in groups
            ]
            for name, groups in (splitter.splits() if batch.size else ())
        },
        cautions=cautions.commonest_first(),
        worst_keys=[key for _, _, key in sorted(worst, reverse=True)],
        swap_warnings={key: text for key, (_, text) in mirrors.warnings.items()},
        sides=[
            SideCount(place=place, basis=basis, calls=calls) for (place, basis), calls in sides.most_common()
        ],
        checked=checked,
        outcomes=outcomes.outcomes(),
        categories=outcomes.categories(),
        latency=latency.result(),
        reached_no_person=reached_no_person,
        unchecked=unchecked.commonest_first(),
    )


def _agent_place(scored: ScoredConversation) -> str:
    if scored.layout == "mixed":
        return "mixed"
    return "left" if scored.conversation.tracks[1].channel == 0 else "right"


class _Cautions:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    def add(self, text: str, id: str) -> None:
        if text not in self._counts and len(self._counts) >= _MOST_WARNINGS:
            text = "Other warnings; --json gives each conversation's own."
        self._counts[text] += 1
        if len(examples := self._examples.setdefault(text, [])) < _EXAMPLES:
            examples.append(id)

    def commonest_first(self) -> list[Caution]:
        return [
            Caution(text=text, conversations=count, examples=self._examples[text])
            for text, count in self._counts.most_common()
        ]
