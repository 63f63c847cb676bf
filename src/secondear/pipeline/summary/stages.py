"""A batch's latency by stage and version, and the stage that makes its slow replies slow."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from secondear.pipeline.summary.figures import Column
from secondear.pipeline.summary.splits import MISSING
from secondear.records.conversation import STAGES, Stage
from secondear.records.estimate import Estimate
from secondear.records.latency import SCORER, TimedReply, by_stage_s, timed_replies
from secondear.records.scored import ScoredConversation
from secondear.render.numbers import counted
from secondear.stats import intervals
from secondear.stats.arrays import Mask

_UNEXPLAINED = "unexplained"
_SUBJECTS = {
    "endpointing": "Endpointing",
    "recognition": "Recognition",
    "model": "The model",
    "tool": "Tool time",
    "synthesis": "Synthesis",
    _UNEXPLAINED: "Time that no stage explains",
}


@dataclass(frozen=True, kw_only=True)
class StageFigures:
    stage: Stage
    p50_s: Estimate
    p95_s: Estimate


@dataclass(frozen=True, kw_only=True)
class LatencySummary:
    conversations: int  # those that report a stage
    stages: list[StageFigures]
    versions: dict[str, list[StageFigures]]  # empty if no conversation names its version
    slow_replies: int
    slow_stage: str | None  # a stage, or "unexplained"
    sentence: str


@dataclass
class _Replies:
    """The total time of some replies, by stage and by tool."""

    count: int = 0
    without_gap: int = 0
    parts_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    tools_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, reply: TimedReply) -> None:
        self.count += 1
        self.without_gap += reply.gap_s is None
        self.parts_s[_UNEXPLAINED] += reply.unexplained_s or 0
        for time in reply.stages:
            self.parts_s[time.stage] += time.duration_s
            if time.name:
                self.tools_s[time.name] += time.duration_s

    def mean_s(self, part: str) -> float:
        return self.parts_s.get(part, 0) / max(1, self.count)


class LatencyTally:
    def __init__(self) -> None:
        self._columns: dict[Stage, Column] = defaultdict(Column)
        self._versions: list[str] = []
        self._slow = _Replies()
        self._others = _Replies()
        self._limit_s = 0.0

    def add(self, scored: ScoredConversation) -> None:
        assessment = next((a for a in scored.assessments if a.source.name == SCORER), None)
        if not assessment or not (replies := timed_replies(scored)):
            return
        self._limit_s = assessment.details["slow_response_s"]
        for reply in replies:
            for stage, duration_s in by_stage_s(reply.stages).items():
                self._columns[stage].add(len(self._versions), [duration_s])
        self._versions.append(scored.conversation.agent or MISSING)
        # A platform's own list of whole replies covers the same ones as the turns, so only one may count.
        listed = [reply for reply in replies if reply.turn is None and reply.gap_s is not None]
        for reply in listed or [reply for reply in replies if reply.turn is not None]:
            wait_s = sum(time.duration_s for time in reply.stages) if reply.gap_s is None else reply.gap_s
            (self._slow if wait_s > self._limit_s else self._others).add(reply)

    def result(self) -> LatencySummary | None:
        if not self._versions:
            return None
        versions = np.array(self._versions)
        names = sorted(set(self._versions) - {MISSING})
        if names and MISSING in self._versions:
            names.append(MISSING)
        slow_stage = self._slow_stage()
        return LatencySummary(
            conversations=len(versions),
            stages=self._figures(np.ones(len(versions), bool)),
            versions={name: self._figures(versions == name) for name in names},
            slow_replies=self._slow.count,
            slow_stage=slow_stage,
            sentence=self._sentence(slow_stage),
        )

    def _figures(self, members: Mask) -> list[StageFigures]:
        figures = []
        for stage in STAGES:
            if stage in self._columns:
                p50_s, p95_s = intervals.percentiles(*self._columns[stage].of(members), (50, 95))
                figures.append(StageFigures(stage=stage, p50_s=p50_s, p95_s=p95_s))
        return figures

    def _slow_stage(self) -> str | None:
        """The part that grows most in slow replies. One that is always long does not make them differ."""
        parts = self._slow.parts_s
        return max(parts, key=lambda part: self._slow.mean_s(part) - self._others.mean_s(part), default=None)

    def _sentence(self, part: str | None) -> str:
        slow = self._slow
        others = self._others
        limit = f"{self._limit_s:g} s"
        if without_gap := slow.without_gap + others.without_gap:
            limit += f" (by the sum of the stages, for {without_gap:,} with no known gap)"
        if not slow.count and not others.count:
            return "The logs tie no stage to a reply, so they do not show what makes a reply slow."
        if part is None:
            return f"No reply with stage times took over {limit}, of {others.count:,} in all."
        subject = _SUBJECTS[part]
        if part == "tool" and slow.tools_s:
            subject += f', above all "{max(slow.tools_s, key=slow.tools_s.__getitem__)[:80]}",'
        sentence = (
            f"{subject} makes the slow replies slow: it took {slow.mean_s(part):.2f} s on average in the "
            f"{counted(slow.count, 'reply', 'replies')} over {limit}"
        )
        if others.count:
            sentence += f", against {others.mean_s(part):.2f} s in the other {others.count:,}"
        return f"{sentence}."
