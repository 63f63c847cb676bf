"""The measures, rules and small judges that every live conversation gets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from secondear.features.monitor.analysis.readings import is_flagged, watched_values
from secondear.features.monitor.large_judge import LargeJudge
from secondear.features.monitor.lease import Lease
from secondear.features.monitor.readings import Cohorts, count_violations, export_jobs
from secondear.pipeline.jobs import FinishedJob, Scoring, finish_all
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.records.errors import InputError
from secondear.scorers.registry import judge_kind
from secondear.store import assessments, conversations, jobs, traffic
from secondear.store.bulk import FirstScores
from secondear.store.database import Connection
from secondear.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class LiveScoring:
    scoring: Scoring
    large: LargeJudge | None

    @classmethod
    def of(cls, space: Workspace) -> Self:
        """Checks the settings and builds the scoring, before any job is taken from the queue."""
        settings = space.settings
        for name in settings.monitor.small_judges:
            if judge_kind(name, space.judges_folder) not in ("patterns", "small"):
                raise InputError(
                    f'[monitor] small_judges: "{name}" is not one; use patterns or small:NAME, and give a '
                    'model as "judge"'
                )
        options = ScoringOptions(
            judges=["builtin", *settings.monitor.small_judges],
            transcribe_model=settings.transcribe_model if settings.monitor.transcribe else None,
        )
        scoring = Pipeline.of(space, options).scoring
        _check_rule_names(settings.monitor.alert_on_rules, scoring)
        return cls(scoring=scoring, large=LargeJudge.of(space))

    def score(self, lease: Lease) -> None:
        space = lease.space
        with space.database.reading() as db:
            records = conversations.with_keys(db, lease.subjects)
            stored = assessments.current(db, lease.subjects)
        planned = []
        for key in lease.subjects:
            if key not in records:
                continue
            # A call that came with its words needs no transcription.
            scoring = replace(self.scoring, transcriber=None) if records[key].turns else self.scoring
            planned.append(scoring.job(records[key], stored[key]))
        done = finish_all(planned)
        saved = Cohorts.of(space)
        first = FirstScores.of([job.scored for job in done if not stored[job.scored.conversation.key]])
        with lease.finishing() as (db, ours):
            done = [job for job in done if job.scored.conversation.key in ours]
            heard = [job.scored.conversation for job in done if job.scored.conversation.tracks]
            conversations.save(db, [call for call in heard if call != records[call.key]])
            added = first.add(db, ours)
            assessments.add(
                db,
                [
                    (job.scored.conversation.key, assessment)
                    for job in done
                    if job.scored.conversation.key not in added
                    for assessment in job.new_assessments
                ],
            )
            self._count(db, space, saved, done)

    def _count(self, db: Connection, space: Workspace, saved: Cohorts, done: Sequence[FinishedJob]) -> None:
        keys = [job.scored.conversation.key for job in done]
        monitor = space.settings.monitor
        known = traffic.counted(db, keys)
        changes = {}
        readings = []
        flags = {}
        incomplete = jobs.waiting(db, "fetch", keys) if self.large else set()
        for key, scored in zip(keys, (job.scored for job in done), strict=True):
            metrics, sampling_probability = known.get(key, ([], None))
            watched = watched_values(scored, monitor)
            values = {name: value for name, value in watched.items() if name not in metrics}
            if values:
                readings.append(saved.reading(scored, values))
            if (
                self.large
                and sampling_probability is None
                and key not in incomplete
                and not self.large.judge.obstacle(scored)
            ):
                flags[key] = is_flagged(scored)
                sampling_probability = 1.0 if flags[key] else monitor.sample
            changes[key] = [*metrics, *values], sampling_probability
        traffic.count(db, changes, readings)
        count_violations(db, [job.scored for job in done], monitor)
        jobs.add(db, export_jobs(space, keys, "export"))
        if self.large and flags:
            self.large.draw(db, flags)


def _check_rule_names(names: Sequence[str], scoring: Scoring) -> None:
    """Refuses the name of a rule that does not exist, since its alert would never come."""
    rules = [
        metric.name.removeprefix("rule_")
        for scorer in scoring.scorers
        if scorer.source.kind == "rule"
        for metric in scorer.source.metrics
        if metric.better == "higher"  # the other is the count of violations
    ]
    for name in names:
        if name not in rules:
            fix = f"use {', '.join(rules)}" if rules else "put it in the workspace's rubrics/rules.toml"
            raise InputError(f'[monitor] alert_on_rules: there is no rule "{name}"; {fix}')
