"""Putting one judge's tasks to its provider, and storing each reply as it arrives."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from secondear.llm.dispatcher import Dispatcher
from secondear.llm.faults import Fault
from secondear.llm.prompt import Prompt
from secondear.pipeline.judge_tasks import JudgeQuestion, JudgeTask
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.reply import Reply, Usage
from secondear.records.score import Assessment
from secondear.runtime.tasks import each_of
from secondear.scorers.model_judge.answers import Unusable
from secondear.scorers.model_judge.checks import with_checks
from secondear.store import assessments, replies
from secondear.store.database import Database

_TRIES = 3
# Scores can be made again from the stored replies, so they may wait to share a transaction.
_ASSESSMENTS_AT_ONCE = 100


@dataclass(kw_only=True)
class JudgeRequester:
    database: Database
    dispatcher: Dispatcher
    most_output_tokens: int
    on_done: Callable[[], None]
    failed: list[Failure] = field(default_factory=list)
    requests: int = 0
    usage: Usage = field(default_factory=Usage)
    _unstored: list[tuple[str, Assessment]] = field(default_factory=list)

    async def ask_all(self, tasks: Iterator[JudgeTask], concurrency: int) -> None:
        try:
            await each_of(tasks, self._work, concurrency)
        finally:
            self._store()

    async def _work(self, task: JudgeTask) -> None:
        conversation = task.scored.conversation
        error = None
        try:
            for question in task.open_questions:
                await self._ask(task, question)
        except (Fault, Unusable, InputError) as problem:
            error = str(problem)
            message = f"{task.judge.source.name} did not score {conversation.id}: {error}"
            self.failed.append(Failure(source=conversation.source, error=message))
        self._unstored.append((conversation.key, task.assessment(error)))
        if len(self._unstored) >= _ASSESSMENTS_AT_ONCE:
            self._store()
        self.on_done()

    async def _ask(self, task: JudgeTask, question: JudgeQuestion) -> None:
        if self.dispatcher.stopped:
            raise Fault(self.dispatcher.stopped.kind, str(self.dispatcher.stopped))
        judge = task.judge
        prompt = question.part.prompt
        most_tokens = self.most_output_tokens
        if judge.listens:
            prompt = await asyncio.to_thread(judge.with_audio, task.scored, question.part)
        if judge.toolbox:
            send = partial(self._send, task, f"{question.request}:checks", most_tokens=most_tokens)
            prompt = await with_checks(prompt, judge.toolbox, task.scored, send)
        for tries_left in reversed(range(_TRIES)):
            reply = await self._send(task, question.request, prompt, most_tokens)
            question.replies.append(reply)
            try:
                question.scores = judge.read(task.scored, question.part, reply)
                return
            except Unusable:
                if not tries_left:
                    raise
            if reply.finish == "length":  # thinking can use up the whole allowance
                most_tokens = 2 * self.most_output_tokens

    async def _send(self, task: JudgeTask, request: str, prompt: Prompt, most_tokens: int) -> Reply:
        reply = await self.dispatcher.send(prompt, most_tokens)
        with self.database.writing() as db:
            replies.add(db, task.scored.conversation.key, task.judge.source.fingerprint, request, reply)
        self.requests += 1
        self.usage = Usage.total([self.usage, reply.usage])
        return reply

    def _store(self) -> None:
        batch = self._unstored
        self._unstored = []
        with self.database.writing() as db:
            assessments.add(db, batch)
