"""A batch's numbers as compact columns, from which figures for any part of it can be drawn."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from secondear.records.estimate import Estimate
from secondear.records.incidents import Incident
from secondear.records.score import FAULT_SEVERITY, Metric, Source
from secondear.records.scored import ScoredConversation
from secondear.records.unreached import reached_nobody
from secondear.render.numbers import Unit
from secondear.stats import intervals
from secondear.stats.arrays import Floats, Indexes, Mask

_BINS = 24
_WITH_OWN_FIGURES = ("signal", "reported", "stages")  # scorers of which a plain mean would say little
_SHARES_OF_CALLS = ("with_faults", "needs_review", "task_success")
_PERCENTILES = {
    "response_gap": (50, 95),
    "reported_response_gap": (50,),
    "time_to_yield": (50,),
    "first_word": (50,),
}
_TIMING_SHARES = ("ignored_barge_in_rate", "false_stop_rate", "with_talk_over", "with_dead_air")
_MEANS: tuple[tuple[Metric, Unit], ...] = (
    (Metric(name="agent_talk_ratio", low=0, high=1), "number"),
    (Metric(name="agent_words_per_minute", low=0), "number"),
    (Metric(name="agent_loudness_lufs"), "lufs"),
    (Metric(name="caller_loudness_lufs"), "lufs"),
    (Metric(name="loudness_lufs"), "lufs"),
)


@dataclass(frozen=True, kw_only=True)
class Histogram:
    edges: list[float]
    counts: list[int]
    open_ended: bool  # the last bin also holds everything greater


@dataclass(frozen=True, kw_only=True)
class Figure:
    name: str
    unit: Unit
    estimate: Estimate
    judge: str | None = None
    histogram: Histogram | None = None


class Column:
    """Values, each with the number of the conversation that it is from."""

    def __init__(self) -> None:
        self._values = array("d")
        self._owners = array("i")

    def add(self, owner: int, values: Iterable[float]) -> None:
        for value in values:
            self._values.append(value)
            self._owners.append(owner)

    @property
    def is_all_true(self) -> bool:
        return all(self._values)

    def of(self, members: Mask) -> tuple[Floats, Indexes]:
        owners = np.asarray(self._owners, np.intp)
        return np.asarray(self._values)[members[owners]], owners[members[owners]]


class Batch:
    def __init__(self) -> None:
        self.size = 0
        self._plain: dict[str, Metric] = {}  # those that need no more than a mean or a share
        self.judges: dict[str, Source] = {}
        self._columns: dict[tuple[str | None, str], Column] = defaultdict(Column)

    def add(self, scored: ScoredConversation, incidents: list[Incident]) -> None:
        for name, values in _observations(scored, incidents).items():
            if values:
                self._columns[None, name].add(self.size, values)
        for assessment in scored.assessments:
            source = assessment.source
            if source.kind in ("measure", "rule") and source.name not in _WITH_OWN_FIGURES:
                for score in assessment.scores:
                    if score.value is not None:
                        if score.metric not in self._plain:
                            self._plain[score.metric] = source.metric(score.metric)
                        self._columns[None, score.metric].add(self.size, [score.value])
        for judgement in scored.judgements:
            self.judges.setdefault(judgement.source.name, judgement.source)
        for judge, scores in scored.by_judge.items():
            for name, value in scores.items():
                self._columns[judge, name].add(self.size, [] if value is None else [value])
        self.size += 1

    def figures(self, members: Mask, with_histograms: bool = False) -> list[Figure]:
        """Every figure that the whole batch has, for these members of it."""
        figures = []
        for figure, values, scale in self._figures(members):
            wants_histogram = with_histograms and figure.unit != "share" and len(values)
            figures.append(
                replace(figure, histogram=_histogram(values, scale)) if wants_histogram else figure
            )
        return figures

    def _figures(self, members: Mask) -> Iterator[tuple[Figure, Floats, Metric | None]]:
        """Yields each figure with the values that it sums up, and their scale."""
        present = {name: column.of(members) for (judge, name), column in self._columns.items() if not judge}
        for name in (name for name in _SHARES_OF_CALLS if name in present):
            values = present[name][0]
            yield Figure(name=name, unit="share", estimate=intervals.share(values)), values, None
        for name, percents in _PERCENTILES.items():
            if name in present:
                values, owners = present[name]
                estimates = intervals.percentiles(values, owners, percents)
                for percent, estimate in zip(percents, estimates, strict=True):
                    yield Figure(name=f"{name}_p{percent}_s", unit="s", estimate=estimate), values, None
        for name in (name for name in _TIMING_SHARES if name in present):
            values, owners = present[name]
            yield (
                Figure(name=name, unit="share", estimate=intervals.clustered_share(values, owners)),
                values,
                None,
            )
        for metric, unit in _MEANS:
            if metric.name in present:
                values = present[metric.name][0]
                estimate = intervals.mean(values, metric.low, metric.high)
                yield Figure(name=metric.name, unit=unit, estimate=estimate), values, metric
        for name, metric in self._plain.items():
            if name == "reached_person" and self._columns[None, name].is_all_true:
                continue  # it says nothing of chats and inbound calls
            yield _average(metric, present[name][0], "number"), present[name][0], metric
        for judge, source in self.judges.items():
            for metric in (metric for metric in source.metrics if metric.kind == "number"):
                values = self._columns[judge, metric.name].of(members)[0]
                yield _average(metric, values, "points", judge), values, metric


def _average(metric: Metric, values: Floats, unit: Unit, judge: str | None = None) -> Figure:
    """Returns the mean as a figure. On a scale of 0 to 1 it is shown as a share."""
    if (metric.low, metric.high) == (0, 1):
        return Figure(name=metric.name, unit="share", estimate=intervals.share(values), judge=judge)
    estimate = intervals.mean(values, metric.low, metric.high)
    return Figure(name=metric.name, unit=unit, estimate=estimate, judge=judge)


def _observations(scored: ScoredConversation, incidents: list[Incident]) -> Mapping[str, list[float]]:
    scores = scored.scores
    by_kind = defaultdict(list)
    for moment in scored.moments:
        by_kind[moment.kind].append(moment)
    barge_ins = [moment.measurements for moment in by_kind["barge_in"]]

    def if_measured(metric: str) -> list[float]:
        return [scores[metric]] if metric in scores else []

    outcome = scored.conversation.outcome
    verdict = outcome.verdict if outcome and not reached_nobody(scored) else None
    heard = "speech_s" in scores
    # A chat that its judge failed on is not thereby free of faults.
    is_read = "turns" in scores and not any(assessment.failed for assessment in scored.assessments)
    return {
        "with_faults": [any(incident.severity >= FAULT_SEVERITY for incident in incidents)]
        if heard or is_read
        else [],
        "task_success": [verdict == "succeeded"] if verdict else [],
        "needs_review": [scored.is_flagged] if heard else [],
        "response_gap": [moment.duration_s for moment in by_kind["response_gap"]],
        "reported_response_gap": if_measured("reported_response_gap_p50_s"),
        "time_to_yield": [barge_in["time_to_yield_s"] for barge_in in barge_ins if barge_in["yielded"]],
        "ignored_barge_in_rate": [not barge_in["yielded"] for barge_in in barge_ins],
        "false_stop_rate": [moment.measurements["false_stop"] for moment in by_kind["backchannel"]],
        "with_talk_over": [count > 0 for count in if_measured("talk_overs")],
        "with_dead_air": [total_s > 0 for total_s in if_measured("dead_air_s")],
        "first_word": if_measured("first_word_s"),
        "agent_words_per_minute": if_measured("agent_words_per_minute"),
        "agent_talk_ratio": if_measured("agent_talk_ratio"),
        "agent_loudness_lufs": if_measured("agent_loudness_lufs"),
        "caller_loudness_lufs": if_measured("caller_loudness_lufs"),
        "loudness_lufs": if_measured("loudness_lufs") if scored.layout == "mixed" else [],
    }


def _histogram(values: Floats, scale: Metric | None) -> Histogram:
    if scale and scale.low is not None and scale.high is not None:
        low, high = scale.low, scale.high
    else:
        low = float(np.floor(values.min())) - 1 if values.min() < 0 else 0.0
        high = float(np.floor(np.percentile(values, 99))) + 1
    counts, edges = np.histogram(np.clip(values, low, high), _BINS, (low, high))
    return Histogram(edges=edges.tolist(), counts=counts.tolist(), open_ended=bool(values.max() > high))
