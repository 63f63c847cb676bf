"""Trying rules on conversations, without storing anything."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from secondear.formats.rule_file import read_rules, rules_from
from secondear.formats.tables import TableOptions
from secondear.pipeline.measuring import AWAITED, NOT_SELECTED, PLANTED
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.pipeline.run_result import RunConversations
from secondear.pipeline.sources import Sources
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, Progress, quietly
from secondear.records.result import Result
from secondear.records.row_counts import RowCounts
from secondear.records.rules import Rules
from secondear.records.score import Moment
from secondear.records.scored import ScoredConversation
from secondear.records.selection import SeenFields, Selection, field_name
from secondear.records.settings import AgentChannel
from secondear.scorers.rules import RuleChecks
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, source_paths

_USED = "used"
_OVER_THE_LIMIT = "beyond the limit"


@dataclass(frozen=True, kw_only=True)
class Flagged:
    """A conversation that breaks a rule."""

    id: str
    key: str
    source: str
    reason: str
    moments: tuple[Moment, ...]


@dataclass(kw_only=True)
class TriedRule:
    """How many conversations had each result."""

    name: str
    broken: int = 0
    kept: int = 0
    not_applicable: int = 0
    cannot_tell: int = 0
    unchecked_reasons: Counter[str] = field(default_factory=Counter)
    flagged: list[Flagged] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class RuleTrial(Result):
    rules: list[TriedRule]
    rows: RowCounts
    failed: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    dry_run: bool = True


def try_rules(
    *sources: PathLike | Sequence[PathLike],
    rules: PathLike | Sequence[Mapping[str, Any]],
    limit: int | None = None,
    judge: Sequence[str] | str = (),
    agent_channel: AgentChannel | None = None,
    role: Mapping[str, str] | Sequence[str] | str = (),
    mask: Sequence[str] | str = (),
    separate: bool = False,
    transcribe: bool = False,
    full_transcript: bool = False,
    transcribe_model: str | None = None,
    rated: bool = False,
    where: Sequence[str] | str = (),
    since: str | None = None,
    until: str | None = None,
    workers: int | None = None,
    workspace: PathLike | None = None,
    table_options: TableOptions | None = None,
    on_progress: OnProgress = quietly,
) -> RuleTrial:
    """Shows what each rule would flag in `sources`, or with none, in the workspace. It stores nothing.

    `rules` is a file, or a list of dictionaries with the keys of a `[[rules]]` table. `limit` takes only
    the first so many of the selected conversations. `judge` names judges that run on this machine.
    """
    space = Workspace(workspace)
    selection = space.selection(where, since, until)
    paths = source_paths(sources)
    parsed = read_rules(Path(rules)) if isinstance(rules, str | os.PathLike) else rules_from(rules)
    if not parsed.rules:
        raise InputError('There are no rules to try; add one, such as use = ["recording_notice"]')
    if limit is not None and limit < 1:
        raise InputError("The limit must be 1 or more")
    if paths and rated:
        raise InputError("--rated picks from the workspace; give no SOURCE with it")
    transcribes = transcribe or full_transcript or transcribe_model is not None
    if not paths and (agent_channel or role or separate or transcribes):
        raise InputError(
            "A dry run reads and hears nothing in the workspace again; give the calls' folder too"
        )
    options = ScoringOptions(
        judges=as_list(judge),
        rules=parsed,
        mask=as_list(mask),
        separate=separate,
        transcribe_model=transcribe_model or (space.settings.transcribe_model if transcribes else None),
        full_transcript=full_transcript,
        hears_audio=bool(paths and (transcribes or _reads_measures(parsed, selection))),
    )
    pipeline = Pipeline.of(space, options, on_progress)
    if not paths:
        return _in_workspace(pipeline, selection, rated, limit)
    settings = space.settings.with_agent_channel(agent_channel).with_roles(role)
    inputs = Sources(paths, settings, table_options or TableOptions())
    with Workspace.scratch(space.settings) as scratch:
        pipeline = replace(pipeline, space=scratch, workers=workers)
        run = pipeline.start_run()
        counts = pipeline.take(inputs.incoming(scratch, selection), selection, run)
        failed = counts.failed + pipeline.take_events(inputs.event_sheets)
        conversations = RunConversations(workspace=scratch, run=run, sources=None)
        tried = _tally(pipeline, islice(conversations, limit))
    beyond_limit = max(0, counts.selected - limit) if limit else 0
    rows = counts.rows.without(beyond_limit, _OVER_THE_LIMIT)
    return RuleTrial(rules=tried, rows=rows, failed=failed, warnings=counts.notes)


def _reads_measures(rules: Rules, selection: Selection) -> bool:
    """Whether anything may depend on a recording's measures. If not, hearing it would only take time."""
    conditions = list(selection.conditions)
    for rule in rules.rules:
        conditions.extend(rule.where_conditions)
    keys = {field_name(condition.key, ()) for condition in conditions}
    return any(rule.metric for rule in rules.rules) or bool(keys - {"id", "agent", "user", "language"})


def _in_workspace(pipeline: Pipeline, selection: Selection, rated: bool, limit: int | None) -> RuleTrial:
    space = pipeline.space
    total = space.require_conversations()
    rated_keys = set(space.require_rated()) if rated else None
    by_reason: Counter[str] = Counter()
    seen = SeenFields()

    def rescored() -> Iterator[ScoredConversation]:
        for stored in space.all_scored():
            conversation = stored.conversation
            fields = stored.fields() if selection else {}
            seen.add(fields, selection)
            if conversation.is_awaited:
                by_reason[AWAITED] += 1
            elif not selection.admits(conversation.origin):
                by_reason[PLANTED] += 1
            elif rated_keys is not None and conversation.key not in rated_keys:
                by_reason["not rated"] += 1
            elif not selection.matches(fields, conversation.started_at, conversation.key):
                by_reason[NOT_SELECTED] += 1
            else:
                by_reason[_USED] += 1
                scoring = pipeline.scoring
                yield scoring.job(scoring.masked(conversation), stored.assessments).done().scored
            pipeline.on_progress(Progress("Checking", by_reason.total(), total))

    tried = _tally(pipeline, islice(rescored(), limit))
    if selection and not by_reason[_USED]:
        raise selection.nothing_matched(seen.names, seen.texts)
    if by_reason[_USED] == limit:
        by_reason[_OVER_THE_LIMIT] = max(0, total - by_reason.total())
    left_out = {reason: count for reason, count in by_reason.items() if reason != _USED and count}
    return RuleTrial(
        rules=tried, rows=RowCounts(read=by_reason.total(), used=by_reason[_USED], left_out=left_out)
    )


def _tally(pipeline: Pipeline, conversations: Iterable[ScoredConversation]) -> list[TriedRule]:
    checks = next(scorer for scorer in pipeline.scoring.scorers if isinstance(scorer, RuleChecks))
    tried = {f"rule_{rule.name}": TriedRule(name=rule.name) for rule in checks.rules}
    for scored in conversations:
        conversation = scored.conversation
        assessment = next(a for a in scored.assessments if a.source.fingerprint == checks.source.fingerprint)
        for score in assessment.scores:
            if not (rule := tried.get(score.metric)):
                continue
            if score.value is None:
                rule.unchecked_reasons[score.reason] += 1
            if score.status == "not_applicable":
                rule.not_applicable += 1
            elif score.value is None:
                rule.cannot_tell += 1
            elif score.value:
                rule.kept += 1
            else:
                rule.broken += 1
                rule.flagged.append(
                    Flagged(
                        id=conversation.id,
                        key=conversation.key,
                        source=conversation.source,
                        reason=score.reason,
                        moments=score.moments,
                    )
                )
    return list(tried.values())
