"""Model judges over a set of conversations: estimate, confirm, then ask."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Protocol

import httpx2

from secondear.llm.batch_api import batch_api
from secondear.llm.budget import Budget
from secondear.llm.client import Client
from secondear.llm.dispatcher import Dispatcher
from secondear.llm.faults import Kind
from secondear.llm.pool import Pool
from secondear.llm.prices import Prices
from secondear.pipeline.judge_batches import JudgeBatches
from secondear.pipeline.judge_examples import with_examples
from secondear.pipeline.judge_files import JudgeFiles
from secondear.pipeline.judge_requests import JudgeRequester
from secondear.pipeline.judge_tasks import JudgeTask, due_tasks
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.planted import HARMLESS_REPEAT
from secondear.records.progress import OnProgress, Progress
from secondear.records.reply import Usage
from secondear.records.scored import ScoredConversation
from secondear.records.spending import JudgePlan, Spending
from secondear.render.numbers import counted
from secondear.runtime.tasks import run_to_end
from secondear.scorers.model_judge.judge import ModelJudge
from secondear.store import assessments, batches
from secondear.store.conversations import keys_where
from secondear.store.database import PAGE_ROWS
from secondear.store.locks import Locks
from secondear.workspace import Workspace

# For estimates: a reason and a score, and some thinking beforehand.
_TOKENS_PER_DIMENSION = 80
_THINKING_TOKENS = 500
_ROUNDS_WITH_TOOLS = 3
_BATCH_TIMEOUT_S = 600  # a batch is a large upload

log = logging.getLogger(__name__)


class StoredConversations(Protocol):
    """Conversations that are read and counted anew each time, so any that were forgotten drop out."""

    def __iter__(self) -> Iterator[ScoredConversation]: ...

    def __len__(self) -> int: ...


@dataclass(kw_only=True)
class Judging:
    workspace: Workspace
    judges: Sequence[ModelJudge]
    conversations: StoredConversations
    repeats: Sequence[int]
    twice: Collection[str] = ()  # the keys of those that get a second pass, with a harmless change
    spending: Spending
    on_progress: OnProgress
    failed: list[Failure] = field(default_factory=list)
    fault_kinds: dict[str, Kind] = field(default_factory=dict)  # by the key of the conversation that failed
    over_budget: set[str] = field(default_factory=set)  # the keys of those that the user's cap stopped
    plans: list[JudgePlan] = field(default_factory=list)
    spent: dict[str, tuple[int, Usage]] = field(default_factory=dict)  # requests and usage, by fingerprint
    budget_used_usd: float = 0.0  # under a cap, a request of unknown cost counts at its most
    forgotten: int = 0  # conversations that were deleted meanwhile
    _failures: list[tuple[str, Failure]] = field(default_factory=list)  # each with its conversation's key
    _done: int = 0
    _total: int = 0

    @property
    def usage(self) -> Usage:
        return Usage.total(usage for _, usage in self.spent.values())

    def judge(self) -> None:
        count = len(self.conversations)
        self.judges = [with_examples(judge, self.workspace) for judge in self.judges]
        self.plans = [self._plan(judge) for judge in self.judges]
        if self.spending.files:
            files = JudgeFiles(
                workspace=self.workspace,
                judges=self.judges,
                tasks=self._tasks,
                unsent_tasks=self._tasks_outside_batches,
            )
            files.exchange(self.spending.files, self.spending.settings)
            self.failed = files.failed
            self.spent = files.spent
        elif self._total and not self.spending.dry_run:
            self.spending.announce(
                self.plans, "The measurements are kept; --judge builtin needs no provider."
            )
            with self.workspace.database.locks() as locks:
                run_to_end(self._ask_all(locks))
        with self.workspace.database.reading() as db:  # a failure can quote a reply that is now forgotten
            stored = set(keys_where(db, "key", {key for key, _ in self._failures}))
        self.failed += [failure for key, failure in self._failures if key in stored]
        self.forgotten = count - len(self.conversations)
        if self.forgotten:
            message = "%s of the %s conversations were forgotten during the judging, and are left out."
            log.warning(message, f"{self.forgotten:,}", f"{count:,}")

    def _plan(self, judge: ModelJudge) -> JudgePlan:
        prices = self._prices(judge)
        output_tokens = _THINKING_TOKENS + _TOKENS_PER_DIMENSION * len(judge.rubric.dimensions)
        rounds = _ROUNDS_WITH_TOOLS if judge.toolbox else 1
        requests = 0
        usage = Usage()
        example = None
        waiting = self._waiting(judge)
        left_to_batch = set()
        for task in self._tasks(judge, note_obstacles=True):
            if not self.spending.batch and task.waits_for(waiting):
                left_to_batch.add(task.scored.conversation.key)
                continue
            self._total += 1
            for question in task.open_questions:
                if (task.scored.conversation.key, question.request) in waiting:
                    continue
                requests += rounds
                usage = Usage.total([usage, *[prices.likely(question.part.prompt, output_tokens)] * rounds])
                if self.spending.dry_run and example is None:
                    example = run_to_end(self._example(task))
        if left_to_batch:
            log.warning(
                "%s has not yet judged %s whose requests wait in its provider's batch. They are not sent "
                'again, so that you do not pay twice. To collect the answers, repeat the "secondear run" '
                "that sent them, with --batch.",
                judge.source.name,
                counted(len(left_to_batch), "conversation"),
            )
        return JudgePlan(
            judge=judge.source.name,
            host=judge.model.host,
            requests=requests,
            usage=usage,
            first_request=example,
            in_batch=self.spending.batch,
        )

    def _waiting(self, judge: ModelJudge) -> Collection[tuple[str, str]]:
        """Returns the requests that are in a provider's batch, each with its conversation's key."""
        with self.workspace.database.reading() as db:
            return batches.waiting(db, judge.source.fingerprint)

    def _tasks_outside_batches(self, judge: ModelJudge) -> Iterator[JudgeTask]:
        waiting = self._waiting(judge)
        return (task for task in self._tasks(judge) if not task.waits_for(waiting))

    def _tasks(self, judge: ModelJudge, note_obstacles: bool = False) -> Iterator[JudgeTask]:
        conversations = iter(self.conversations)
        any_possible = False
        obstacle = None
        while page := list(islice(conversations, PAGE_ROWS)):
            possible = []
            for scored in page:
                if not (obstacle := judge.obstacle(scored)):
                    possible.append(scored)
                elif note_obstacles:
                    message = f"{judge.source.name} did not score {scored.id}: {obstacle}"
                    failure = Failure(source=scored.conversation.source, error=message)
                    self._failures.append((scored.conversation.key, failure))
                    with self.workspace.database.writing() as db:  # what it said of an earlier form is void
                        assessments.retire(db, [scored.conversation.key], judge.source, self.repeats)
            any_possible |= bool(possible)
            yield from due_tasks(self.workspace.database, judge, possible, self.repeats)
            if again := [scored for scored in possible if scored.conversation.key in self.twice]:
                yield from due_tasks(self.workspace.database, judge, again, [HARMLESS_REPEAT])
        if obstacle and not any_possible:
            raise InputError(f"{judge.model} can score none of these conversations: {obstacle}")

    async def _example(self, task: JudgeTask) -> dict[str, Any]:
        settings = self.spending.settings
        client = Client(self._prices(task.judge), settings, dry_run=True)
        try:
            prompt = task.judge.with_audio(task.scored, task.open_questions[0].part)
            return await client.request_for(prompt, settings.max_output_tokens)
        finally:
            await client.close()

    async def _ask_all(self, locks: Locks) -> None:
        async with Pool(self.spending, self.workspace.settings.prices) as pool:
            for judge in self.judges:
                if self.spending.batch:
                    await self._ask_in_batches(judge, pool.budget, locks)
                else:
                    await self._ask(judge, pool.dispatcher(judge.model), locks)
        self.budget_used_usd = pool.budget.spent_usd

    async def _ask(self, judge: ModelJudge, dispatcher: Dispatcher, locks: Locks) -> None:
        settings = self.spending.settings
        asking = JudgeRequester(
            database=self.workspace.database,
            locks=locks,
            dispatcher=dispatcher,
            most_output_tokens=settings.max_output_tokens,
            on_done=self._advance,
        )
        await asking.ask_all(self._tasks_outside_batches(judge), settings.concurrency)
        if dispatcher.stopped and dispatcher.stopped.kind == "misconfigured":
            raise InputError(f"{judge.model}: {dispatcher.stopped}")
        if dispatcher.stopped:
            log.warning("%s stopped: %s. Run again to score the rest.", judge.source.name, dispatcher.stopped)
        self._failures += asking.failures
        self.fault_kinds |= asking.fault_kinds
        self.over_budget |= asking.over_budget
        self.spent[judge.source.fingerprint] = asking.requests, asking.usage

    async def _ask_in_batches(self, judge: ModelJudge, budget: Budget, locks: Locks) -> None:
        client = Client(self._prices(judge), self.spending.settings)
        with httpx2.Client(timeout=_BATCH_TIMEOUT_S) as http:
            asking = JudgeBatches(
                database=self.workspace.database,
                judge=judge,
                tasks=lambda: self._tasks(judge),
                client=client,
                api=batch_api(judge.model, http),
                budget=budget,
                most_output_tokens=self.spending.settings.max_output_tokens,
                on_done=self._advance,
            )
            try:
                async with locks.holding(f"batches of {judge.source.fingerprint}"):
                    await asking.ask_all()
            finally:
                await client.close()
        self._failures += asking.failures
        self.spent[judge.source.fingerprint] = asking.requests, asking.usage

    def _prices(self, judge: ModelJudge) -> Prices:
        return Prices(judge.model, self.workspace.settings.prices.get(str(judge.model)), self.spending.batch)

    def _advance(self) -> None:
        self._done += 1
        self.on_progress(Progress("Judging", self._done, self._total))
