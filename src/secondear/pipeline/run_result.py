"""What `run` returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import ClassVar, overload

from secondear.pipeline.summary.summary import Summary
from secondear.records.conversation import Failure
from secondear.records.problem import ProblemFinding
from secondear.records.reply import Usage
from secondear.records.result import Result
from secondear.records.result_tables import Row, TableRows, flattened
from secondear.records.row_counts import RowCounts
from secondear.records.score import REVIEW
from secondear.records.scored import ScoredConversation
from secondear.records.spending import JudgePlan
from secondear.records.verdict import Standing, Verdicts
from secondear.records.view import View
from secondear.store import runs
from secondear.workspace import Workspace
from secondear.workspace.export import table_rows


@dataclass(frozen=True, kw_only=True)
class RunConversations(Sequence[ScoredConversation]):
    """A run's conversations, read from the workspace a page at a time."""

    workspace: Workspace
    run: int
    sources: Sequence[str] | None
    repeats: int = 1
    earlier_judges: Sequence[str] = ()  # not asked in this run, so all their repeats count
    extra_warnings: Mapping[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"RunConversations(<{len(self):,}>)"

    def __len__(self) -> int:
        with self.workspace.database.reading() as db:
            return runs.count(db, self.run)

    def __iter__(self) -> Iterator[ScoredConversation]:
        after = -1
        while True:
            with self.workspace.database.reading() as db:
                keys = runs.page(db, self.run, after=after)
            if not keys:
                return
            yield from self.with_keys(list(keys.values()))
            after = max(keys)

    @overload
    def __getitem__(self, index: int) -> ScoredConversation: ...
    @overload
    def __getitem__(self, index: slice) -> list[ScoredConversation]: ...
    def __getitem__(self, index: int | slice) -> ScoredConversation | list[ScoredConversation]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        offset = range(len(self))[index]
        with self.workspace.database.reading() as db:
            keys = runs.page(db, self.run, offset=offset)
        return next(self.with_keys([keys[min(keys)]]))

    def with_keys(self, keys: Sequence[str]) -> Iterator[ScoredConversation]:
        sources = None if self.sources is None else [*self.sources, REVIEW.fingerprint]
        for scored in self.workspace.scored(keys, sources):
            if any(assessment.repeat >= self.repeats for assessment in scored.assessments):
                kept = (
                    a
                    for a in scored.assessments
                    if a.repeat < self.repeats or a.source.fingerprint in self.earlier_judges
                )
                scored = replace(scored, assessments=tuple(kept))
            if warning := self.extra_warnings.get(scored.conversation.key):
                warnings = (*scored.conversation.warnings, warning)
                scored = replace(scored, conversation=replace(scored.conversation, warnings=warnings))
            yield scored


@dataclass(frozen=True, kw_only=True)
class JudgeBill:
    requests: int  # in this run
    this_run: Usage
    all_runs: Usage  # on the same conversations
    people_hours: float  # what people would have needed for those that it scored
    people_usd: float


@dataclass(frozen=True, kw_only=True)
class RunResult(Result):
    VIEW: ClassVar[View] = View("run", module="views.page")

    conversations: RunConversations
    failed: list[Failure]
    summary: Summary
    verdicts: Verdicts
    reused: int  # conversations that needed no new measuring
    plans: list[JudgePlan] = field(default_factory=list)
    bills: dict[str, JudgeBill] = field(default_factory=dict)  # by judge
    dry_run: bool = False
    rows: RowCounts = field(default_factory=RowCounts)  # a row is a conversation or an event
    notes: list[str] = field(default_factory=list)
    problems: list[ProblemFinding] = field(default_factory=list)  # the largest first

    @property
    def workspace(self) -> Path:
        return self.conversations.workspace.folder

    @property
    def usual_report(self) -> Path:
        return self.workspace / "report.html"

    def standing(self, judge: str, dimension: str) -> Standing:
        """Whether this judge's scores on this batch may stand in for people's."""
        source = next(source for source in self.summary.judges if source.name == judge)
        served = self.summary.judge_health[judge].served_models
        return self.verdicts.standing(source, dimension, self.summary.languages, served)

    def worst(self, count: int | None = None) -> Iterator[ScoredConversation]:
        """Worst first, up to 10,000 of them."""
        return self.conversations.with_keys(self.summary.worst_keys[:count])

    def _facts(self) -> Row:
        counts = ("conversations", "checked", "with_faults", "needs_review")
        facts = {name: getattr(self.summary, name) for name in counts}
        return facts | {"failed": len(self.failed)} | super()._facts()

    def _table_rows(self) -> dict[str, TableRows]:
        """The batch's figures, then the tables of `export` for this run, then the result's own lists."""
        figures = [flattened(replace(figure, histogram=None)) for figure in self.summary.figures]
        splits = [
            {"by": by, "group": group.value} | flattened(replace(figure, histogram=None))
            for by, groups in self.summary.splits.items()
            for group in groups
            for figure in group.figures
        ]
        tables = {"figures": TableRows(lambda: figures), "splits": TableRows(lambda: splits)}
        for name in ("conversations", "scores", "moments", "turns"):
            read = partial(table_rows, self.conversations.workspace, name, self.conversations)
            tables[name] = TableRows(read, ("id", "key"))
        return tables | super()._table_rows()
