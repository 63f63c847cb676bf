"""Model judges over a set of conversations: estimate, confirm, then ask."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from secondear.llm.client import Client
from secondear.llm.dispatcher import Dispatcher
from secondear.llm.pool import Pool
from secondear.llm.prices import Prices
from secondear.pipeline.judge_requests import JudgeRequester
from secondear.pipeline.judge_tasks import JudgeTask, due_tasks
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, Progress
from secondear.records.reply import Usage
from secondear.records.scored import ScoredConversation
from secondear.records.spending import JudgePlan, Spending
from secondear.runtime.tasks import run_to_end
from secondear.scorers.model_judge.judge import ModelJudge
from secondear.store import assessments
from secondear.store.database import PAGE_ROWS
from secondear.workspace import Workspace

# For estimates: a reason and a score, and some thinking beforehand.
_TOKENS_PER_DIMENSION = 80
_THINKING_TOKENS = 500
_ROUNDS_WITH_TOOLS = 3

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Judging:
    workspace: Workspace
    judges: Sequence[ModelJudge]
    conversations: Iterable[ScoredConversation]  # iterated more than once
    repeats: Sequence[int]
    twice: Collection[str] = ()  # the keys of those that get a second pass, whatever `repeats` says
    spending: Spending
    on_progress: OnProgress
    failed: list[Failure] = field(default_factory=list)
    plans: list[JudgePlan] = field(default_factory=list)
    spent: dict[str, tuple[int, Usage]] = field(default_factory=dict)  # requests and usage, by fingerprint
    _done: int = 0
    _total: int = 0

    @property
    def usage(self) -> Usage:
        return Usage.total(usage for _, usage in self.spent.values())

    def judge(self) -> None:
        self.plans = [self._plan(judge) for judge in self.judges]
        if self.spending.dry_run:
            return
        self.spending.announce(self.plans, "The measurements are kept; --judge builtin needs no provider.")
        if self._total:
            run_to_end(self._ask_all())

    def _plan(self, judge: ModelJudge) -> JudgePlan:
        prices = self._prices(judge)
        output_tokens = _THINKING_TOKENS + _TOKENS_PER_DIMENSION * len(judge.rubric.dimensions)
        rounds = _ROUNDS_WITH_TOOLS if judge.toolbox else 1
        requests = 0
        usage = Usage()
        example = None
        for task in self._tasks(judge, note_obstacles=True):
            self._total += 1
            for question in task.open_questions:
                requests += rounds
                usage = Usage.total([usage, *[prices.likely(question.part.prompt, output_tokens)] * rounds])
                if self.spending.dry_run and example is None:
                    example = run_to_end(self._example(task))
        return JudgePlan(
            judge=judge.source.name,
            host=judge.model.host,
            requests=requests,
            usage=usage,
            first_request=example,
        )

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
                    self.failed.append(Failure(source=scored.conversation.source, error=message))
                    with self.workspace.database.writing() as db:  # what it said of an earlier form is void
                        assessments.retire(db, [scored.conversation.key], judge.source, self.repeats)
            any_possible |= bool(possible)
            yield from due_tasks(self.workspace.database, judge, possible, self.repeats)
            if again := [scored for scored in possible if scored.conversation.key in self.twice]:
                yield from due_tasks(self.workspace.database, judge, again, sorted({1} - set(self.repeats)))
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

    async def _ask_all(self) -> None:
        async with Pool(self.spending, self.workspace.settings.prices) as pool:
            for judge in self.judges:
                await self._ask(judge, pool.dispatcher(judge.model))

    async def _ask(self, judge: ModelJudge, dispatcher: Dispatcher) -> None:
        settings = self.spending.settings
        asking = JudgeRequester(
            database=self.workspace.database,
            dispatcher=dispatcher,
            most_output_tokens=settings.max_output_tokens,
            on_done=self._advance,
        )
        await asking.ask_all(self._tasks(judge), settings.concurrency)
        if dispatcher.stopped and dispatcher.stopped.kind == "misconfigured":
            raise InputError(f"{judge.model}: {dispatcher.stopped}")
        if dispatcher.stopped:
            log.warning("%s stopped: %s. Run again to score the rest.", judge.source.name, dispatcher.stopped)
        self.failed += asking.failed
        self.spent[judge.source.fingerprint] = asking.requests, asking.usage

    def _prices(self, judge: ModelJudge) -> Prices:
        return Prices(judge.model, self.workspace.settings.prices.get(str(judge.model)))

    def _advance(self) -> None:
        self._done += 1
        self.on_progress(Progress("Judging", self._done, self._total))
