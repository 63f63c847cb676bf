"""The measures, rules and small judges that every live conversation gets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from secondear.analysis.monitoring.readings import is_flagged, watched_values
from secondear.audio.transcribe import Transcriber
from secondear.records.errors import InputError
from secondear.records.labels import CASCADE
from secondear.scorers.scorer import Scorer
from secondear.store import assessments, conversations, jobs, traffic
from secondear.store.database import Connection
from secondear.workflows.checking import Checking
from secondear.workflows.jobs import Job, carry_out, plan
from secondear.workflows.live.large_judge import LargeJudge
from secondear.workflows.live.lease import Lease
from secondear.workflows.live.readings import Cohorts, export_jobs
from secondear.workflows.local_judges import is_local, with_local_judges
from secondear.workflows.main_job import local_scorers
from secondear.workflows.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class Scoring:
    checking: Checking
    scorers: Sequence[Scorer]
    transcriber: Transcriber | None
    large: LargeJudge | None

    @classmethod
    def of(cls, space: Workspace) -> Self:
        """What cannot work is refused here, before anything is taken from the queue."""
        settings = space.settings
        for name in settings.monitor.small_judges:
            if name.startswith(CASCADE) or not is_local(space, name):
                raise InputError(
                    f'[monitor] small_judges: "{name}" is not one; use patterns or small:NAME, and give a '
                    'model as "judge"'
                )
        return cls(
            checking=with_local_judges(Checking.of(space), space, settings.monitor.small_judges),
            scorers=local_scorers(space, builtin=True),
            transcriber=Transcriber.load(settings.transcribe_model) if settings.monitor.transcribe else None,
            large=LargeJudge.of(space),
        )

    def score(self, lease: Lease) -> None:
        space, checking = lease.space, self.checking
        with space.database.reading() as db:
            records, stored = (
                conversations.with_keys(db, lease.subjects),
                assessments.current(db, lease.subjects),
            )
        done = [
            carry_out(
                plan(
                    one,
                    stored[key],
                    self.scorers,
                    None if one.turns else self.transcriber,
                    0,
                    checking.checks,
                    checking.masker,
                )
            )
            for key in lease.subjects
            if (one := records.get(key))
        ]
        saved = Cohorts.of(space)
        with lease.finishing() as (db, ours):
            done = [job for job in done if job.scored.conversation.key in ours]
            heard = [job.scored.conversation for job in done if job.scored.conversation.tracks]
            conversations.save(db, [one for one in heard if one != records[one.key]])
            assessments.add(db, [(job.scored.conversation.key, one) for job in done for one in job.made])
            self._count(db, space, saved, done)

    def _count(self, db: Connection, space: Workspace, saved: Cohorts, done: Sequence[Job]) -> None:
        keys, monitor = [job.scored.conversation.key for job in done], space.settings.monitor
        known, changes, made, flags = traffic.counted(db, keys), {}, [], {}
        incomplete = jobs.waiting(db, "fetch", keys) if self.large else set()
        for key, scored in zip(keys, (job.scored for job in done), strict=True):
            metrics, wish = known.get(key, ([], None))
            if values := {
                n: own for n, own in watched_values(scored, monitor.metrics).items() if n not in metrics
            }:
                made.append(saved.reading(scored, values))
            if (
                self.large
                and wish is None
                and key not in incomplete
                and not self.large.judge.obstacle(scored)
            ):
                flags[key] = is_flagged(scored)
                wish = 1.0 if flags[key] else monitor.sample
            changes[key] = [*metrics, *values], wish
        traffic.count(db, changes, made)
        jobs.add(db, export_jobs(space, keys, "export"))
        if self.large and flags:
            self.large.draw(db, flags)
