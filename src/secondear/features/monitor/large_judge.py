"""The large judge's share of live traffic: who is drawn, with what chance, and within the day's budget."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Self

from secondear.features.monitor.analysis.readings import values_of, with_directions
from secondear.features.monitor.lease import Lease
from secondear.features.monitor.readings import Cohorts, export_jobs
from secondear.records.fingerprint import fingerprint
from secondear.records.monitoring import QueuedJob
from secondear.records.progress import quietly
from secondear.records.reply import Usage
from secondear.records.spending import Spending
from secondear.store import jobs, replies, samples, traffic
from secondear.store.database import Connection
from secondear.workspace import Workspace

if TYPE_CHECKING:
    from secondear.pipeline.panel import JudgePanel
    from secondear.scorers.model_judge.judge import ModelJudge

_DAY = timedelta(days=1)
_LEAST_FACTOR = 0.001  # a chance of nothing could not be weighted for
_USUAL_USAGE = Usage(input_tokens=2000, output_tokens=800)  # until one has been paid for
_REFRESH_S = 5
_OUT_OF_MONEY = "is too little for a request"


def start_of_day(space: Workspace) -> datetime:
    return datetime.now(space.settings.zone).replace(hour=0, minute=0, second=0, microsecond=0)


@dataclass
class _Outlook:
    """In conversations."""

    affordable: float = 0.0  # today, beyond those that wait
    wished: float = 0.0  # over the last day
    read_at: float = -float("inf")


@dataclass(frozen=True)
class LargeJudge:
    space: Workspace
    panel: "JudgePanel"
    _outlook: _Outlook = field(default_factory=_Outlook)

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
        """Each chance rests only on what came before, so weighting by it stays unbiased.

        All chances shrink alike when the rest of the day would cost more than is left.
        """
        outlook, sample, own = (
            self._looked_ahead(db),
            self.space.settings.monitor.sample,
            self.judge.source.fingerprint,
        )
        day_left = 1 - (datetime.now(UTC) - start_of_day(self.space)) / _DAY
        made = []
        for key, is_flagged in flags.items():
            wish, lot = 1.0 if is_flagged else sample, int(fingerprint("large judge", key)[:12], 16) / 16**12
            outlook.wished += wish
            factor = min(1.0, max(_LEAST_FACTOR, outlook.affordable / max(1.0, outlook.wished * day_left)))
            if lot < wish * factor:
                outlook.affordable -= 1
                payload = {"chance": wish * factor, "is_random": lot < sample * factor}
                made.append(QueuedJob(kind="judge", subject=key, payload=payload))
        jobs.add(db, made)
        samples.save(db, samples.of_judge(own), {job.subject: job.payload["chance"] for job in made})
        picked = {job.subject: job.payload["chance"] for job in made if not job.payload["is_random"]}
        samples.save(db, samples.picked_for(own), picked)

    def ask(self, lease: Lease) -> None:
        """One that was drawn is judged tomorrow if not today, since dropping it would bias the rates."""
        space, own = lease.space, self.judge.source.fingerprint
        with space.database.reading() as db:
            panel = replace(self.panel, spending=replace(self.panel.spending, max_cost_usd=self.usd_left(db)))
        panel.judge_keys(lease.subjects, (), quietly)
        scored, saved = {one.conversation.key: one for one in space.scored(lease.subjects)}, Cohorts.of(space)
        with lease.finishing() as (db, ours):
            made, judged = [], []
            for job in (job for job in lease.jobs if job.subject in ours):
                said = next((a for a in scored[job.subject].assessments if a.source.fingerprint == own), None)
                if said and said.failed and _OUT_OF_MONEY in said.scores[0].reason:
                    jobs.put_off(db, lease.holder, job, start_of_day(space) + _DAY)
                elif not said or said.failed:
                    jobs.fail(
                        db, lease.holder, job, said.scores[0].reason if said else "It cannot be judged."
                    )
                else:
                    values = with_directions(list(values_of(said)), space.settings.monitor.metrics)
                    made += [saved.reading(scored[job.subject], values, **job.payload)] if job.payload else []
                    judged.append(job.subject)
            traffic.count(db, {}, made)
            jobs.add(db, export_jobs(space, judged, "export_judged"))

    def _looked_ahead(self, db: Connection) -> _Outlook:
        outlook, now = self._outlook, datetime.now(UTC)
        if time.monotonic() > outlook.read_at + _REFRESH_S:
            from secondear.llm.prices import Prices

            usd, count = replies.spent_since(db, now - 7 * _DAY, self.judge.source.fingerprint)
            prices = Prices(self.judge.model, self.space.settings.prices.get(str(self.judge.model)))
            usd_each = (usd / count if count else prices.priced(_USUAL_USAGE).cost_usd) or 1e-9
            outlook.affordable = self.usd_left(db) / usd_each - jobs.depths(db).get("judge", 0)
            outlook.wished, outlook.read_at = traffic.wished(db, now - _DAY), time.monotonic()
        return outlook
