"""Faults grouped by cause, so that a slow reply and the silence that it made are one incident."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from secondear.records.call_outcome import outcome_of
from secondear.records.score import SIGNAL_DEFECTS, SUSPECT_RECORDING, WORD_FINDINGS, Metric, Moment, Score
from secondear.records.scored import ScoredConversation
from secondear.records.unreached import reached_nobody

SEVERE = 0.6
_MUTE_AGENT_BADNESS = 2.0  # above all that other faults can add up to
# Of the moments in one incident, the earliest here names it: a cause comes before its effects.
_CAUSES = (*SIGNAL_DEFECTS, "backchannel", "barge_in", "talk_over", "no_reply", "dead_air", "response_gap")


@dataclass(frozen=True)
class Incident:
    moments: tuple[Moment, ...]
    score: Score | None = None  # that it is evidence for, if it was found in the text
    judge: str | None = None  # that gave the score, if it is a failed check

    @property
    def cause(self) -> Moment:
        return min(self.moments, key=lambda m: _CAUSES.index(m.kind) if m.kind in _CAUSES else len(_CAUSES))

    @property
    def severity(self) -> float:
        return max(moment.severity for moment in self.moments)

    @property
    def span_s(self) -> tuple[float, float] | None:
        if self.cause.start_s is None:
            return None
        return min(m.span_s[0] for m in self.moments), max(m.span_s[1] for m in self.moments)


def find_incidents(scored: ScoredConversation) -> list[Incident]:
    """Returns the incidents, worst first.

    Timing faults that touch are one incident, and so are one speaker's defects that overlap.
    """
    cited = [
        (score, moment)
        for score in scored.measures
        for moment in score.moments
        if moment.severity and moment.kind not in WORD_FINDINGS
    ]
    heard = [moment for moment in scored.moments if moment.kind not in WORD_FINDINGS]
    heard += [moment for _, moment in cited if moment.kind in _CAUSES]
    incidents = _grouped_by_time(heard)
    incidents += [Incident((moment,), score) for score, moment in cited if moment.kind not in _CAUSES]
    incidents += [Incident((moment,)) for moment in scored.word_findings]
    outcome = scored.conversation.outcome
    if outcome and outcome.verdict == "failed" and not reached_nobody(scored):
        incidents.append(Incident((Moment(kind="task_failed", severity=SEVERE),)))
    incidents += _failed_checks(scored)
    return sorted(incidents, key=lambda incident: -incident.severity)


def _grouped_by_time(moments: list[Moment]) -> list[Incident]:
    faults = [moment for moment in moments if moment.severity and moment.start_s is not None]
    groups: list[list[Moment]] = []
    latest: dict[str | None, list[Moment]] = {}
    for moment in sorted(faults, key=lambda fault: fault.span_s):
        family = moment.role if moment.kind in SIGNAL_DEFECTS else "timing"
        group = latest.get(family)
        if group and moment.span_s[0] <= max(map(_reach_s, group)):
            group.append(moment)
        else:
            groups.append([moment])
            latest[family] = groups[-1]
    return [Incident(tuple(group)) for group in groups]


def is_pass_fail(metric: Metric) -> bool:
    """Whether it runs from 0 to 1, and it is known which is bad. On a rubric, higher is always better."""
    return (metric.low, metric.high) == (0, 1) and bool(metric.better or metric.definition)


def is_failure(metric: Metric, value: float | None) -> bool:
    """Whether a judge's answer fails a pass/fail check. The value may be a chance, or a mean of repeats."""
    if value is None or not is_pass_fail(metric):
        return False
    if metric.better is None:  # imported scores, which may run smoothly from 0 to 1
        return value == 0
    return value >= 0.5 if metric.better == "lower" else value <= 0.5


def _failed_checks(scored: ScoredConversation) -> Iterator[Incident]:
    """Yields an incident for each check that some judge failed, at the first place that it cites."""
    reported = set()
    for judgement in scored.judgements:
        judge = judgement.source.name
        for score in judgement.scores:
            metric = judgement.source.metric(score.metric)
            if score.metric in reported or not is_failure(metric, score.value):
                continue
            if is_failure(metric, scored.by_judge[judge][score.metric]):
                reported.add(score.metric)
                place = score.moments[0] if score.moments else Moment(kind="failed_check")
                yield Incident((replace(place, kind="failed_check", severity=SEVERE),), score, judge)


def badness(scored: ScoredConversation, incidents: list[Incident]) -> float:
    """Orders calls for listening: by the worst incident, then the others, then the judges' scores."""
    severities = [incident.severity for incident in incidents]
    # These have no incident to show, yet may be the worst of all.
    caller_is_unheard = scored.layout == "split" and "barge_ins" not in scored.scores
    if caller_is_unheard or any(scored.scores.get(name) for name in SUSPECT_RECORDING):
        severities.append(SEVERE)
    # A failed reward is an incident already.
    if (outcome := outcome_of(scored)) and outcome.went_wrong and outcome.basis != "reward":
        severities.append(SEVERE)
    if any(incident.cause.measurements.get("never_spoke") for incident in incidents):
        return _MUTE_AGENT_BADNESS
    shortfalls = list(_shortfalls(scored))
    worst = max(severities, default=0.0)
    judged = sum(shortfalls) / len(shortfalls) if shortfalls else 0.0
    return worst + min(0.3, 0.1 * (sum(severities) - worst)) + 0.3 * judged


def _shortfalls(scored: ScoredConversation) -> Iterator[float]:
    """Yields how far each judge's score lies from the best on its scale, as a share of that scale."""
    for judgement in scored.judgements:
        for metric in judgement.source.metrics:
            if metric.low is None or metric.high is None:
                continue
            for score in judgement.scores:
                if score.metric != metric.name or score.value is None:
                    continue
                distance = score.value - metric.low if metric.better == "lower" else metric.high - score.value
                yield distance / (metric.high - metric.low)


def _reach_s(moment: Moment) -> float:
    """A false stop's silence begins a little after the backchannel ends."""
    return moment.span_s[1] + (0.6 if moment.kind == "backchannel" else 0.0)
