"""Measuring, judging and summing up, wherever the conversations come from."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from secondear.analysis.summary import summarise
from secondear.audio.hearing import HearingOptions
from secondear.audio.separation.overlaps import overlap_model
from secondear.audio.transcribe import Transcriber
from secondear.formats.pattern_files import read_languages
from secondear.formats.tables import Table
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.recipe import Presentation
from secondear.records.score import Source
from secondear.records.selection import Selection
from secondear.records.spending import Spending
from secondear.runtime.executor import Executor
from secondear.scorers.builtin import BuiltinJudge
from secondear.scorers.reported import ReportedFigures
from secondear.scorers.scorer import Scorer
from secondear.scorers.signal import SignalMeasures
from secondear.store import runs
from secondear.workflows.batch_sides import settle_sides
from secondear.workflows.checking import Checking
from secondear.workflows.events import event_measures, join_events, store_events
from secondear.workflows.local_judges import Escalation, is_local, with_local_judges
from secondear.workflows.measuring import Measuring
from secondear.workflows.run_result import RunConversations, RunResult
from secondear.workflows.sources import Incoming
from secondear.workflows.workspace import PathLike, Workspace

if TYPE_CHECKING:
    from secondear.workflows.panel import Panel

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class MainJob:
    space: Workspace
    checking: Checking
    judges: Sequence[str]  # as the user named them
    spending: Spending
    panel: "Panel | None" = None
    transcriber: Transcriber | None = None
    separate: bool = False
    cluster: Executor | None = None
    also_shown: Sequence[Source] = ()  # whose scores were stored with the conversations
    on_progress: OnProgress = quietly

    def carry_out(
        self,
        incoming: Incoming,
        selection: Selection,
        by: Sequence[str] = (),
        workers: int | None = None,
        event_sheets: Sequence[Table] = (),
    ) -> RunResult:
        space, panel = self.space, self.panel
        checking = with_local_judges(self.checking, space, self.judges)
        escalations = Escalation.all_of(space, checking, self.spending)
        scorers = local_scorers(space, builtin="builtin" in self.judges, separate=self.separate)
        with space.database.writing() as db:
            number = runs.start(db)
        measuring = Measuring(
            space=space,
            checking=checking,
            scorers=scorers,
            transcriber=self.transcriber,
            cluster=self.cluster,
            selection=selection,
            run=number,
            on_progress=self.on_progress,
        )
        measuring.measure(incoming, workers)
        if measuring.has_assumed_sides:
            batch = RunConversations(workspace=space, run=number, sources=[scorers[0].source.fingerprint])
            again = Measuring(space=space, checking=checking, scorers=scorers, cluster=self.cluster)
            again.measure_stored(settle_sides(space, batch))
            measuring.failed += again.failed
        space.warn_of_demo()
        for table in event_sheets:
            measuring.failed += store_events(space, table, None)[2]
        sources = [
            *self.also_shown,
            *(one.source for one in scorers),
            *(one.source for one in checking.checks),
        ]
        shown = [source.fingerprint for source in sources]
        if events := event_measures(space):
            join_events(space, events)
            shown.append(events.source.fingerprint)
        conversations = RunConversations(workspace=space, run=number, sources=tuple(shown))
        judging = panel.judge(conversations, self.on_progress) if panel else None
        asked = [judging] if judging else []
        for one in escalations:
            spent_usd = sum(earlier.usage.cost_usd or 0 for earlier in asked)
            again = Measuring(space=space, checking=checking)
            asked += filter(None, [one.ask(again, conversations, spent_usd, self.on_progress)])
        if panel:
            first = 0 if self.judges[0] != "builtin" else len(shown)  # the first judge named fills `judged`
            shown = [*shown[:first], *(judge.source.fingerprint for judge in panel.judges), *shown[first:]]
        if (panel or events) and checking.limited:  # a rule may limit a metric that has only now been scored
            Measuring(space=space, checking=checking).measure_stored(
                [scored.conversation.key for scored in conversations]
            )
        shown += [c.source.fingerprint for c in space.calibrations if c.base_fingerprint in shown]
        conversations = replace(conversations, sources=shown, repeats=panel.repeats if panel else 1)

        if leave_out := 0 < measuring.planted < measuring.selected:
            log.warning(
                '%s planted clips are left out of the figures; see "secondear sensitivity".',
                f"{measuring.planted:,}",
            )
        summary = summarise(
            (c for c in conversations if not leave_out or c.conversation.origin != "planted"), by
        )
        return RunResult(
            conversations=replace(conversations, extra_warnings=summary.swap_warnings),
            failed=sorted(
                measuring.failed + [failure for one in asked for failure in one.failed],
                key=lambda failure: failure.source,
            ),
            summary=summary,
            verdicts=space.verdicts(),
            reused=measuring.reused,
            plans=[plan for one in asked for plan in one.plans],
            bills=panel.bills(judging, number, summary) if panel and judging else {},
            dry_run=self.spending.dry_run,
        )


def local_scorers(space: Workspace, builtin: bool, separate: bool = False) -> list[Scorer]:
    settings = space.settings
    model = overlap_model(settings.separation_model) if separate or settings.separate else None
    signal = SignalMeasures(
        timing=settings.timing,
        languages=read_languages(space.folder / "languages"),
        options=HearingOptions(screens_off=settings.screens.off, overlap_model=model),
        finds_channel=settings.agent_channel == "auto",
    )
    scorers: list[Scorer] = [signal, ReportedFigures()]
    return [*scorers, BuiltinJudge(signal)] if builtin else scorers


def panel_of(
    space: Workspace,
    judges: Sequence[str],
    rubrics: Sequence[str],
    has_audio: bool,
    spending: Spending,
    presentation: Presentation = "timeline",
    tools_of: PathLike | None = None,
) -> "Panel | None":
    """Those of the judges that are models at a provider, if any are."""
    if not (
        models := [name for name in judges if name not in ("builtin", "none") and not is_local(space, name)]
    ):
        if rubrics or tools_of:
            raise InputError("--rubric and --judge-tools are for a model; add --judge google:MODEL")
        return None
    from secondear.workflows.panel import Panel  # the providers' libraries take seconds to import

    rubrics = rubrics or ["voice" if has_audio and not tools_of else "task"]
    return Panel.of(space, models, rubrics, presentation, spending, os.fspath(tools_of) if tools_of else None)
