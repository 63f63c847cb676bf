"""A whole run: the pipeline, then the model judges, then the summary."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from secondear.pipeline.cascades import Escalation
from secondear.pipeline.events import event_measures
from secondear.pipeline.measuring import PLANTED, UNREADABLE
from secondear.pipeline.pipeline import Pipeline
from secondear.pipeline.run_result import RunConversations, RunResult
from secondear.pipeline.sources import Incoming
from secondear.pipeline.summary.summary import summarise
from secondear.pipeline.summary.unchecked import unknown_metric_notes
from secondear.records.errors import InputError
from secondear.records.recipe import Presentation
from secondear.records.row_counts import RowCounts
from secondear.records.score import Source
from secondear.records.selection import Selection, field_name
from secondear.records.spending import Spending
from secondear.records.unreached import unreached_notes
from secondear.scorers.registry import judge_kind
from secondear.store import assessments
from secondear.workspace import PathLike, Workspace

if TYPE_CHECKING:
    from secondear.formats.tables import Table
    from secondear.pipeline.panel import JudgePanel

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """How model judges are asked."""

    rubrics: Sequence[str] = ()
    presentation: Presentation = "timeline"
    tools_of: PathLike | None = None
    mask: Sequence[str] = ()  # for the tools' results
    repeats: int = 1
    sample: float | None = None
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class BatchRun:
    pipeline: Pipeline
    judges: Sequence[str]  # as the user named them
    spending: Spending
    panel: "JudgePanel | None" = None
    also_shown: Sequence[Source] = ()  # whose scores were stored with the conversations

    def carry_out(
        self,
        incoming: Incoming,
        selection: Selection,
        by: Sequence[str] = (),
        event_sheets: "Sequence[Table]" = (),
    ) -> RunResult:
        pipeline = self.pipeline
        space = pipeline.space
        panel = self.panel
        escalations = Escalation.all_of(pipeline, self.spending)
        run = pipeline.start_run()
        tally = pipeline.take(incoming, selection, run)
        space.warn_of_demo()
        bad_events = pipeline.take_events(event_sheets)
        event_rows = RowCounts.all_used(sum(sheet.frame.height for sheet in event_sheets))
        failed = tally.failed + bad_events

        conversations = RunConversations(workspace=space, run=run, sources=self._local_fingerprints())
        judging = panel.judge(conversations, pipeline.on_progress) if panel else None
        judgings = [judging] if judging else []
        for escalation in escalations:
            spent_usd = sum(asked.budget_used_usd for asked in judgings)
            if escalated := escalation.ask(pipeline, conversations, spent_usd):
                judgings.append(escalated)
        if panel and pipeline.has_limits:
            pipeline.recheck_limits([scored.conversation.key for scored in conversations])
        failed += [failure for asked in judgings for failure in asked.failed]

        named = [*by, *(condition.key for condition in selection.conditions)]
        own = self._fingerprints()
        earlier = [judge for judge in self._judges_of_categories(named) if judge not in own]
        conversations = replace(
            conversations,
            sources=list(dict.fromkeys([*own, *earlier])),
            repeats=panel.repeats if panel else 1,
            earlier_judges=earlier,
        )
        leaves_out_planted = 0 < tally.planted < tally.selected
        if leaves_out_planted:
            message = '%s planted clips are left out of the figures; see "secondear sensitivity".'
            log.warning(message, f"{tally.planted:,}")
        counted = (
            c for c in conversations if not (leaves_out_planted and c.conversation.origin == "planted")
        )
        summary = summarise(counted, by, [judge.source.name for judge in panel.judges] if panel else ())
        rows = tally.rows.without(tally.planted, PLANTED) if leaves_out_planted else tally.rows
        rows = rows.without(max(0, rows.used - summary.conversations), "forgotten during the run")
        return RunResult(
            conversations=replace(conversations, extra_warnings=summary.swap_warnings),
            failed=sorted(failed, key=lambda failure: failure.source),
            summary=summary,
            verdicts=space.verdicts(),
            reused=tally.reused,
            plans=[plan for asked in judgings for plan in asked.plans],
            bills=panel.bills(judging, run, summary) if panel and judging else {},
            dry_run=self.spending.dry_run,
            rows=rows + event_rows.without(len(bad_events), UNREADABLE),
            notes=tally.notes
            + unreached_notes(summary.reached_no_person)
            + unknown_metric_notes(pipeline.rules, conversations),
        )

    def _judges_of_categories(self, named: Sequence[str]) -> list[str]:
        """Returns the judges whose categories the run selects or splits by, latest first.

        Every run opens with outcomes, so one that asks no judge for them shows those that are stored.
        """
        names = {field_name(name, ()) for name in named}
        asked = self.panel.judges if self.panel else ()
        if not any(judge.source.metric("outcome").kind == "category" for judge in asked):
            names.add("outcome")
        with self.pipeline.space.database.reading() as db:
            judges = assessments.sources_in_use(db, ["judge"])[::-1]
        return [j.fingerprint for j in judges if any(j.metric(name).kind == "category" for name in names)]

    def _local_fingerprints(self) -> list[str]:
        sources = [*self.also_shown, *(scorer.source for scorer in self.pipeline.scoring.scorers)]
        if events := event_measures(self.pipeline.space):
            sources.append(events.source)
        return [source.fingerprint for source in sources]

    def _fingerprints(self) -> list[str]:
        """Returns the fingerprints of the sources that the result shows, in order.

        The first judge named fills `judged`.
        """
        shown = self._local_fingerprints()
        if self.panel:
            models = [judge.source.fingerprint for judge in self.panel.judges]
            shown = shown + models if self.judges[0] == "builtin" else models + shown
        calibrations = self.pipeline.space.calibrations
        return shown + [c.source.fingerprint for c in calibrations if c.base_fingerprint in shown]


def panel_of(
    space: Workspace, judges: Sequence[str], options: ModelOptions, has_audio: bool, spending: Spending
) -> "JudgePanel | None":
    """Returns a panel of the judges that are models at a provider, or None if there are none."""
    kinds = {name: judge_kind(name, space.judges_folder) for name in judges}
    models = [name for name, kind in kinds.items() if kind == "model"]
    if spending.files and "cascade" in kinds.values():
        raise InputError("--requests and --replies do not work with a cascade; name its large judge instead")
    if not models:
        if spending.files or (spending.batch and "cascade" not in kinds.values()):
            raise InputError("--batch, --requests and --replies are for a model; add --judge openai:MODEL")
        if options.rubrics or options.tools_of:
            raise InputError("--rubric and --judge-tools are for a model; add --judge google:MODEL")
        is_needless_dry_run = spending.dry_run and "cascade" not in kinds.values()
        if options.repeats != 1 or options.sample is not None:
            raise InputError("--repeats and --sample are for a model; add --judge google:MODEL")
        if is_needless_dry_run:
            raise InputError(
                "--dry-run is for a model or for rules; add --judge google:MODEL, or --rules FILE "
                "(in Python, call try_rules)"
            )
        return None
    from secondear.pipeline.panel import JudgePanel  # the providers' libraries take seconds to import

    rubrics = options.rubrics or ["voice" if has_audio and not options.tools_of else "task"]
    tools_of = os.fspath(options.tools_of) if options.tools_of else None
    panel = JudgePanel.of(space, models, rubrics, options.presentation, spending, tools_of, options.mask)
    return replace(panel, repeats=options.repeats, sample=options.sample, seed=options.seed)
