"""Finding the problems: groups of conversations that went wrong in the same way."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar

from secondear.features.problems.survey import Survey
from secondear.formats.tables import TableOptions
from secondear.pipeline.measuring import AWAITED, NOT_SELECTED, PLANTED
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.pipeline.run_result import RunConversations
from secondear.pipeline.sources import Sources
from secondear.records.conversation import Conversation, Failure
from secondear.records.errors import InputError
from secondear.records.problem import ProblemFinding
from secondear.records.progress import OnProgress, Progress, quietly
from secondear.records.result import Result
from secondear.records.row_counts import RowCounts
from secondear.records.scored import ScoredConversation
from secondear.records.selection import SeenFields, Selection
from secondear.records.spending import Confirm, RequestFiles, Spending, spending_for
from secondear.records.view import View
from secondear.store import runs
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import source_paths

if TYPE_CHECKING:
    from secondear.pipeline.panel import JudgePanel

_NAMING_PREFIX = "naming-"
_WAITING = (
    "The model has requests still to answer, so these problems are grouped by their words and are not "
    "stored. Have the --requests file answered, and run the same command with --replies FILE."
)


@dataclass(frozen=True, kw_only=True)
class ProblemsResult(Result):
    VIEW: ClassVar[View] = View("problems")

    problems: list[ProblemFinding]  # the largest first
    ungrouped: int
    dismissed: list[ProblemFinding]
    went_wrong: int
    conversations: int
    stored: bool  # whether the ids last
    rows: RowCounts
    failed: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _recorded: Mapping[str, Conversation] = field(default_factory=dict, repr=False)  # examples, by key


def problems(
    *sources: PathLike | Sequence[PathLike],
    judge: str | None = None,
    store: bool = True,
    seed: int = 0,
    requests: PathLike | None = None,
    replies: PathLike | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    where: Sequence[str] | str = (),
    since: str | None = None,
    until: str | None = None,
    workspace: PathLike | None = None,
    table_options: TableOptions | None = None,
    on_progress: OnProgress = quietly,
) -> ProblemsResult:
    """Groups the conversations that went wrong, in `sources` or else the workspace, by how they did.

    The workspace's problems are stored, unless `store` is false. Sources leave nothing behind, except
    with a `judge`: they are then read into the workspace, so that no reply is paid for twice.
    """
    home = Workspace(workspace)
    selection = home.selection(where, since, until)
    paths = source_paths(sources)
    if judge and not store:
        raise InputError("A judge's replies are always stored; leave out store=False")
    spending = spending_for(home.settings.judging, {"concurrency": concurrency}, max_cost, False, confirm)
    if files := RequestFiles.of(requests, replies):
        if not judge:
            raise InputError("--requests and --replies stand in for a model; name it with --judge MODEL")
        spending = replace(spending, files=replace(files, later_prefix=_NAMING_PREFIX))
    is_scratch = bool(paths) and not judge and not selection.problems
    with Workspace.scratch(home.settings) if is_scratch else nullcontext(home) as space:
        panel = None
        if judge:
            from secondear.pipeline.panel import JudgePanel  # the providers' libraries are slow to import

            panel = JudgePanel.of(space, [judge], ["outcome"], "timeline", spending)
        reader = _Reader(space=space, selection=selection, on_progress=on_progress)
        if paths:
            reader.take(home, Sources(paths, home.settings, table_options or TableOptions()))
        else:
            space.require_conversations()
            space.warn_of_demo()
        if panel:
            survey, is_named = _survey_by_judge(reader, panel, spending, seed)
            if not is_named:
                survey.discover(seed)
                store = False
                reader.notes.append(_WAITING)
        else:
            survey = Survey.of(space, reader.selected(), seed)
            survey.discover(seed)
        if store:
            survey.save()
        findings = survey.findings()
        heard = [each.key for finding in findings for each in finding.evidence if each.start_s is not None]
        return ProblemsResult(
            problems=[finding for finding in findings if finding.status != "dismissed"],
            ungrouped=survey.ungrouped,
            dismissed=[finding for finding in findings if finding.status == "dismissed"],
            went_wrong=len(survey.went_wrong),
            conversations=survey.population.count,
            stored=store and not is_scratch,
            rows=reader.rows,
            failed=reader.failed,
            warnings=reader.notes,
            _recorded={scored.conversation.key: scored.conversation for scored in space.scored(heard, ())},
        )


@dataclass(kw_only=True)
class _Reader:
    """Streams the selected conversations, and accounts for the others."""

    space: Workspace
    selection: Selection
    on_progress: OnProgress
    rows: RowCounts = field(default_factory=RowCounts)
    failed: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _run: int | None = None

    def take(self, home: Workspace, sources: Sources) -> None:
        pipeline = replace(Pipeline.of(home, ScoringOptions(), self.on_progress), space=self.space)
        self._run = pipeline.start_run()
        tally = pipeline.take(sources.incoming(self.space, Selection()), Selection(), self._run)
        self.failed = tally.failed + pipeline.take_events(sources.event_sheets)
        if not tally.selected:
            cause = f" {self.failed[0].source}: {self.failed[0].error}" if self.failed else ""
            raise InputError(f"No conversation could be read.{cause}")
        self.notes = tally.notes
        self.rows = RowCounts(read=sum(tally.rows.left_out.values()), left_out=tally.rows.left_out)

    def selected(self) -> Iterator[ScoredConversation]:
        selection = self.selection
        if self._run is None:
            total = self.space.require_conversations()
            candidates = self.space.all_scored()
        else:
            with self.space.database.reading() as db:
                total = runs.count(db, self._run)
            candidates = iter(RunConversations(workspace=self.space, run=self._run, sources=None))
        left_out = Counter[str]()
        seen = SeenFields()
        read = 0
        for read, scored in enumerate(candidates, 1):
            conversation = scored.conversation
            fields = scored.fields() if selection else {}
            seen.add(fields, selection)
            if conversation.is_awaited:
                left_out[AWAITED] += 1
            elif not selection.admits(conversation.origin):
                left_out[PLANTED] += 1
            elif not selection.matches(fields, conversation.started_at, conversation.key):
                left_out[NOT_SELECTED] += 1
            else:
                yield scored
            self.on_progress(Progress("Reading", read, total))
        if read == left_out.total():
            if not selection:
                reasons = "; ".join(f"{reason}: {count:,}" for reason, count in left_out.items())
                raise InputError(f"Every conversation is left out ({reasons}), so there is nothing to group.")
            raise selection.nothing_matched(seen.names, seen.texts)
        self.rows += RowCounts(read=read, used=read - left_out.total(), left_out=dict(left_out))


def _survey_by_judge(
    reader: _Reader, panel: "JudgePanel", spending: Spending, seed: int
) -> tuple[Survey, bool]:
    """Has the model judge each conversation and name the groups. The flag is false while requests wait."""
    from secondear.features.problems.naming import group_by_model  # the providers' libraries are slow

    # The selection is fixed first, since it may test what the judge is about to change.
    keys = [scored.conversation.key for scored in reader.selected()]
    judging = panel.judge_keys(keys, (), reader.on_progress)
    reader.failed += judging.failed
    survey = Survey.of(reader.space, reader.space.scored(keys), seed)
    files = spending.files
    if files and files.requests and files.requests.stat().st_size:
        return survey, False  # names wait for every outcome, since each new one would change their request
    return survey, group_by_model(survey, panel.judges[0].model, spending.after(judging.budget_used_usd))
