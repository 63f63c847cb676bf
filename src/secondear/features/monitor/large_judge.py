"""The large judge's share of live traffic: who is drawn, with what chance, and within the day's budget."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Self

from secondear.features.monitor.analysis.readings import outcome_values, values_of, with_directions
from secondear.features.monitor.lease import Lease
from secondear.features.monitor.readings import Cohorts, count_violations, export_jobs
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.records.fingerprint import fingerprint
from secondear.records.monitoring import Pause, QueuedJob
from secondear.records.progress import quietly
from secondear.records.reply import Usage
from secondear.records.score import Assessment
from secondear.records.scored import ScoredConversation
from secondear.records.spending import Spending
from secondear.store import jobs, replies, samples, traffic
from secondear.store.database import Connection
from secondear.workspace import Workspace

if TYPE_CHECKING:
    from secondear.pipeline.panel import JudgePanel
    from secondear.scorers.model_judge.judge import ModelJudge

_DAY = timedelta(days=1)
_LEAST_FACTOR = 0.001  # a chance of zero could not be corrected by weighting
_USUAL_USAGE = Usage(input_tokens=2000, output_tokens=800)  # until one has been paid for
_REFRESH_S = 5
_OUT_OF_QUOTA = ("exhausted", "throttled")  # kinds of fault
# A refused request costs nothing, so the quota is tried again soon, and then ever more seldom.
_FIRST_PAUSE_S = 5
_LONGEST_PAUSE_S = 600


def start_of_day(space: Workspace) -> datetime:
    return datetime.now(space.settings.zone).replace(hour=0, minute=0, second=0, microsecond=0)


@dataclass
class _Outlook:
    """What the budget allows and what the traffic asks for, both counted in conversations."""

    affordable: float = 0.0  # today, beyond those that wait
    demand: float = 0.0  # over the last day, before any cut for the budget
    read_at: float = -float("inf")


@dataclass
class _Backoff:
    pause_s: float = 0.0

    def lengthen(self) -> datetime:
        """Returns when to try again."""
        self.pause_s = min(_LONGEST_PAUSE_S, max(_FIRST_PAUSE_S, 2 * self.pause_s))
        return datetime.now(UTC) + timedelta(seconds=self.pause_s)


@dataclass(frozen=True)
class LargeJudge:
    space: Workspace
    panel: "JudgePanel"
    _outlook: _Outlook = field(default_factory=_Outlook)
    _backoff: _Backoff = field(default_factory=_Backoff)

    @classmethod
    def of(cls, space: Workspace) -> Self | None:
        monitor = space.settings.monitor
        if not monitor.judge:
            return None
        from secondear.pipeline.panel import JudgePanel  # the providers' libraries take seconds to import

        spending = Spending(
            settings=space.settings.judging, max_cost_usd=monitor.daily_budget_usd, is_announced=True
        )
        return cls(space, JudgePanel.of(space, [monitor.judge], [monitor.rubric], "timeline", spending))

    @property
    def judge(self) -> "ModelJudge":
        return self.panel.judges[0]

    def usd_left(self, db: Connection) -> float:
        spent_usd, _ = replies.spent_since(db, start_of_day(self.space), self.judge.source.fingerprint)
        return max(0.0, (self.space.settings.monitor.daily_budget_usd or 0) - spent_usd)

    def draw(self, db: Connection, flags: Mapping[str, bool]) -> None:
        """Draws conversations for the judge, and queues them.

        Each chance depends only on what came before, so weighting by it stays unbiased. All chances shrink
        alike when the rest of the day would cost more than is left.
        """
        outlook = self._looked_ahead(db)
        sample = self.space.settings.monitor.sample
        judge_fingerprint = self.judge.source.fingerprint
        day_left = 1 - (datetime.now(UTC) - start_of_day(self.space)) / _DAY
        drawn = []
        for key, is_flagged in flags.items():
            sampling_probability = 1.0 if is_flagged else sample
            uniform = int(fingerprint("large judge", key)[:12], 16) / 16**12  # from 0 to 1, fixed by the key
            outlook.demand += sampling_probability
            factor = min(1.0, max(_LEAST_FACTOR, outlook.affordable / max(1.0, outlook.demand * day_left)))
            chance = sampling_probability * factor
            if uniform < chance:
                outlook.affordable -= 1
                payload = {"chance": chance, "is_random": uniform < sample * factor}
                drawn.append(QueuedJob(kind="judge", subject=key, payload=payload))
        jobs.add(db, drawn)
        chances = {job.subject: job.payload["chance"] for job in drawn}
        samples.save(db, samples.of_judge(judge_fingerprint), chances)
        picked = {job.subject: job.payload["chance"] for job in drawn if not job.payload["is_random"]}
        samples.save(db, samples.picked_for(judge_fingerprint), picked)

    def ask(self, lease: Lease) -> None:
        """Judges the leased conversations.

        Any that today's budget cannot cover wait until tomorrow, since dropping them would bias the rates.
        Any that meet the provider's spent quota wait too, for as long as it takes, and are never parked.
        """
        space = lease.space
        monitor = space.settings.monitor
        with space.database.reading() as db:
            panel = replace(self.panel, spending=replace(self.panel.spending, max_cost_usd=self.usd_left(db)))
        judging = panel.judge_keys(lease.subjects, (), quietly)
        refused = {key for key, kind in judging.fault_kinds.items() if kind in _OUT_OF_QUOTA}
        if len(refused) < len(lease.jobs):
            self._backoff.pause_s = 0
        next_try = self._backoff.lengthen() if refused else datetime.now(UTC)
        _check_rules_again(space, lease.subjects)
        by_key = {scored.conversation.key: scored for scored in space.scored(lease.subjects)}
        saved = Cohorts.of(space)
        with lease.finishing() as (db, ours):
            readings = []
            judged = []
            for job in lease.jobs:
                if job.subject not in ours:
                    continue
                scored = by_key[job.subject]
                judgement = self._judgement_of(scored)
                if not judgement:
                    jobs.fail(db, lease.holder, job, "It cannot be judged.")
                elif judgement.failed:
                    reason = judgement.scores[0].reason
                    if job.subject in judging.over_budget:
                        jobs.put_off(db, lease.holder, job, start_of_day(space) + _DAY)
                    elif job.subject in refused:
                        jobs.pause(db, lease.holder, job, Pause(until=next_try, reason=reason))
                    else:
                        jobs.fail(db, lease.holder, job, reason)
                else:
                    values = with_directions(
                        list(values_of(judgement)), monitor.metrics, monitor.limited_metrics
                    )
                    values |= outcome_values(scored, monitor.limited_metrics, judgement)
                    if job.payload:
                        readings.append(saved.reading(scored, values, **job.payload))
                    judged.append(job.subject)
            traffic.count(db, {}, readings)
            count_violations(db, [by_key[key] for key in judged], monitor)
            jobs.add(db, export_jobs(space, judged, "export_judged"))

    def _judgement_of(self, scored: ScoredConversation) -> Assessment | None:
        for assessment in scored.assessments:
            if assessment.source.fingerprint == self.judge.source.fingerprint:
                return assessment
        return None

    def _looked_ahead(self, db: Connection) -> _Outlook:
        outlook = self._outlook
        now = datetime.now(UTC)
        if time.monotonic() > outlook.read_at + _REFRESH_S:
            from secondear.llm.prices import Prices

            usd, count = replies.spent_since(db, now - 7 * _DAY, self.judge.source.fingerprint)
            prices = Prices(self.judge.model, self.space.settings.prices.get(str(self.judge.model)))
            usd_each = (usd / count if count else prices.priced(_USUAL_USAGE).cost_usd) or 1e-9
            outlook.affordable = self.usd_left(db) / usd_each - jobs.depths(db).get("judge", 0)
            outlook.demand = traffic.wished(db, now - _DAY)
            outlook.read_at = time.monotonic()
        return outlook


def _check_rules_again(space: Workspace, keys: Sequence[str]) -> None:
    """A rule that raises an alert may limit a score that the large judge has only now given."""
    if space.settings.monitor.alert_on_rules:
        Pipeline.of(space, ScoringOptions(hears_audio=False)).recheck_limits(keys)
