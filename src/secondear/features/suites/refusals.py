"""Which tasks a run takes. What could not be checked is refused here, before anyone is called."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property

from secondear.domains.suite import Suite
from secondear.domains.tasks import Task, WrittenTask
from secondear.features.simulation.candidates import Candidate
from secondear.features.simulation.voice.dialing import VoiceAgent
from secondear.pipeline.pipeline import Pipeline
from secondear.records.errors import InputError
from secondear.records.planned import PLANNED
from secondear.scorers.scorer import Need, Scorer

SKIPPABLE = ("must_tell", "must_not_tell", "must_call", "criteria", "rules", "limits", "expect")
_NOT_FROM_SCORERS = ("reward", "cost_usd", "state_correct", "facts_told")
_CHECKS_NOTHING = (
    'the task "{}" checks nothing, so any agent would pass it. Give it must_tell, must_not_tell, must_call, '
    'criteria, rules or limits, such as must_tell = ["closed"].'
)


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What this run has to check tasks with."""

    by_voice: bool
    shows_tools: bool
    has_database: bool  # and the agent acts on it
    has_hook: bool
    has_judge: bool
    scorers: Sequence[Scorer]
    other_metrics: Collection[str]

    @cached_property
    def _metrics(self) -> set[str]:
        scored = (metric.name for scorer in self.scorers for metric in scorer.source.metrics)
        return {*scored, *self.other_metrics, *_NOT_FROM_SCORERS}

    @cached_property
    def _audio_metrics(self) -> set[str]:
        """The metrics that only a recording can give."""
        from_audio: set[str] = set()
        from_text: set[str] = set()
        for scorer in self.scorers:
            names = [metric.name for metric in scorer.source.metrics]
            if Need.AUDIO in scorer.needs:
                from_audio.update(names)
            else:
                from_text.update(names)
        return from_audio - from_text

    def needs_words(self, task: Task) -> bool:
        """Whether a call must be transcribed, for the task's checks or for its caller to answer questions."""
        if task.must_tell or task.must_not_tell or task.criteria or task.knows:
            return True
        if any(rule.metric is None for rule in task.rules):  # such a rule is about what was said or done
            return True
        limited = {*task.limits, *(rule.metric for rule in task.rules)}
        return not limited <= self._audio_metrics

    def require(self, written: WrittenTask) -> None:
        """Raises InputError if any of the task's expectations could not be checked."""
        task = written.task

        def refusal(key: str, why: str, fix: str) -> InputError:
            problem = f'the task "{task.id}" cannot be checked, as {why}. {fix}, or add --skip {key}.'
            return written.error(problem, key)

        if task.criteria and not self.has_judge:
            raise refusal("criteria", "criteria need a judge", "Name one with --judge MODEL")
        if not self.shows_tools:
            why = "this line does not show the agent's tool calls"
            if task.must_call:
                raise refusal("must_call", why, "Test it by text")
            if any(rule.tool or rule.before or rule.after for rule in task.rules):
                raise refusal("rules", why, "Test it by text")
        if task.expect and not (self.has_database or self.has_hook):
            why = "there is no database here that the agent acts on"
            raise refusal("expect", why, "Give --domain or --verify, use must_call instead")
        limited = [("limits", name) for name in task.limits]
        limited += [("rules", rule.metric) for rule in task.rules if rule.metric]
        for key, metric in limited:
            if metric not in self._metrics:
                close = get_close_matches(metric, sorted(self._metrics), n=1)
                fix = f'did you mean "{close[0]}"?' if close else "use one such as response_gap_p95_s."
                raise written.error(f'there is no metric "{metric}"; {fix}', key)
            if metric in self._audio_metrics and not self.by_voice:
                raise refusal(key, f"{metric} is measured only on calls", "Test it by voice")


def capabilities_of(
    suite: Suite, candidate: Candidate, pipeline: Pipeline, has_hook: bool, has_judge: bool
) -> Capabilities:
    agent = candidate.agent
    uses_our_tools = not isinstance(agent, VoiceAgent) or agent.model is not None
    return Capabilities(
        by_voice=isinstance(agent, VoiceAgent),
        shows_tools=uses_our_tools or (isinstance(agent, VoiceAgent) and agent.shows_tools),
        has_database=suite.has_domain and uses_our_tools,
        has_hook=has_hook,
        has_judge=has_judge,
        scorers=pipeline.scoring.scorers,
        other_metrics=[metric.name for metric in PLANNED.metrics],
    )


def checkable(
    tasks: Sequence[WrittenTask], skip: Sequence[str], capabilities: Capabilities, warnings: list[str]
) -> list[Task]:
    """Returns the tasks without the kinds of expectation in `skip`, and warns of all that is left out."""
    for written in tasks:
        if not (written.task.checks_something or capabilities.has_hook):
            raise written.error(_CHECKS_NOTHING.format(written.task.id))
    if not capabilities.shows_tools and any(written.task.tools for written in tasks):
        warnings.append("On this line the agent runs its own tools, so the canned results are not used.")
    for kind in skip:
        if count := sum(bool(getattr(written.task, kind)) for written in tasks):
            warnings.append(f"As --skip asks, {kind} is not checked in the tasks that have it ({count:,}).")
    emptied = {kind: Task.model_fields[kind].get_default(call_default_factory=True) for kind in skip}
    kept = []
    left_out = []
    for written in tasks:
        task = written.task.model_copy(update=emptied)
        capabilities.require(replace(written, task=task))
        if task.checks_something or capabilities.has_hook:
            kept.append(task)
        else:
            left_out.append(task.id)
    if not kept:
        raise InputError("With this --skip, no task has anything left to check. Skip less.")
    if left_out:
        warnings.append(f"These tasks have nothing left to check, and were not run: {', '.join(left_out)}.")
    return kept
