"""Putting one judge's tasks to its provider, and storing each reply as it arrives."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

from secondear.llm.budget import OverBudget
from secondear.llm.dispatcher import Dispatcher
from secondear.llm.faults import Fault, Kind
from secondear.llm.prompt import Prompt
from secondear.pipeline.judge_tasks import JudgeQuestion, JudgeTask
from secondear.records.conversation import Failure
from secondear.records.errors import InputError, StoreUnavailable
from secondear.records.fingerprint import fingerprint
from secondear.records.reply import Reply, Usage
from secondear.records.score import Assessment
from secondear.runtime.tasks import each_of
from secondear.scorers.model_judge.answers import Unusable
from secondear.scorers.model_judge.checks import with_checks
from secondear.store import assessments, conversations, replies
from secondear.store.database import Connection, Database
from secondear.store.locks import Locks
from secondear.store.replies import PaidReply

_TRIES = 3
# Scores can be made again from the stored replies, so they may wait to share a transaction.
_ASSESSMENTS_AT_ONCE = 100

_Received: TypeAlias = Mapping[tuple[str, str], list[Reply]]  # by conversation and request


class _Forgotten(Exception):
    """The conversation was deleted after it was read, so nothing more of it may be sent or stored."""


@dataclass(kw_only=True)
class JudgeRequester:
    database: Database
    locks: Locks
    dispatcher: Dispatcher
    most_output_tokens: int
    on_done: Callable[[], None]
    keeps_scores: bool = True  # a judge that is only on trial leaves nothing but its replies
    failures: list[tuple[str, Failure]] = field(default_factory=list)  # each with its conversation's key
    fault_kinds: dict[str, Kind] = field(default_factory=dict)  # by the key of the conversation that failed
    over_budget: set[str] = field(default_factory=set)  # the keys of those that the user's cap stopped
    requests: int = 0
    usage: Usage = field(default_factory=Usage)
    _unstored: list[tuple[str, Assessment]] = field(default_factory=list)
    _unstored_replies: list[PaidReply] = field(default_factory=list)
    _forgotten: set[str] = field(default_factory=set)  # keys

    async def ask_all(self, tasks: Iterator[JudgeTask], concurrency: int) -> None:
        try:
            await each_of(tasks, self._work, concurrency)
        finally:
            self._store()

    async def _work(self, task: JudgeTask) -> None:
        conversation = task.scored.conversation
        error = None
        try:
            if task.open_questions:
                await self._ask_open_questions(task)
        except _Forgotten:
            self.on_done()
            return
        except StoreUnavailable:  # it ends the run, since any further reply would be paid for and lost
            raise
        except (Fault, Unusable, InputError) as problem:
            error = str(problem)
            if isinstance(problem, Fault):
                self.fault_kinds[conversation.key] = problem.kind
                if isinstance(problem, OverBudget):
                    self.over_budget.add(conversation.key)
                if problem.kind == "too_long" and task.judge.rubric.documents:
                    error += (
                        ". The conversation and the rubric's documents do not fit the model together; "
                        "shorten the documents, or use a model with a larger context"
                    )
            message = f"{task.judge.source.name} did not score {conversation.id}: {error}"
            self.failures.append((conversation.key, Failure(source=conversation.source, error=message)))
        if self.keeps_scores:
            self._unstored.append((conversation.key, task.assessment(error)))
        if len(self._unstored) >= _ASSESSMENTS_AT_ONCE:
            self._store()
        self.on_done()

    async def _ask_open_questions(self, task: JudgeTask) -> None:
        key = task.scored.conversation.key
        judge_fingerprint = task.judge.source.fingerprint
        async with self.locks.holding(f"judge {judge_fingerprint} {key} {task.repeat}"):
            with self.database.reading() as db:  # another command may have asked meanwhile
                received = replies.by_request(db, [key], judge_fingerprint)
            task.take_up(received)
            for question in task.open_questions:
                await self._ask(task, question, received)

    async def _ask(self, task: JudgeTask, question: JudgeQuestion, received: _Received) -> None:
        if stopped := self.dispatcher.stopped:
            raise type(stopped)(stopped.kind, str(stopped))  # a copy, or one traceback would keep growing
        judge = task.judge
        prompt = question.part.prompt
        most_tokens = self.most_output_tokens
        if judge.listens:
            prompt = await asyncio.to_thread(judge.with_audio, task.scored, question.part)
        if judge.toolbox:
            send = partial(self._check, task, question, received)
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

    async def _check(
        self, task: JudgeTask, question: JudgeQuestion, received: _Received, prompt: Prompt
    ) -> Reply:
        """Returns the judge's reply in one round of its look-ups, from the store if it is there."""
        # Reasoning is not stored, so it can be no part of the name that a rerun looks for.
        history = [replace(message, reasoning="") for message in prompt.history]
        request = f"{question.request}:checks:{fingerprint(history)}"
        if earlier := received.get((task.scored.conversation.key, request)):
            return earlier[-1]
        reply = await self._send(task, request, prompt, self.most_output_tokens)
        if reply.finish == "length":
            return await self._send(task, request, prompt, 2 * self.most_output_tokens)
        return reply

    async def _send(self, task: JudgeTask, request: str, prompt: Prompt, most_tokens: int) -> Reply:
        key = task.scored.conversation.key
        examples = {example.conversation.key for example in (task.judge.stored_examples or {}).values()}

        def check() -> None:
            with self.database.reading() as db:
                if not conversations.is_stored(db, key):
                    raise _Forgotten
                if examples and len(conversations.keys_where(db, "key", examples)) < len(examples):
                    raise InputError("one of its examples was forgotten meanwhile; run the command again")

        reply = await self.dispatcher.send(prompt, most_tokens, check)
        self.requests += 1
        self.usage = Usage.total([self.usage, reply.usage])
        self._unstored_replies.append(PaidReply(key, task.judge.source.fingerprint, request, reply))
        try:
            await asyncio.sleep(0)  # replies that have arrived together then share a transaction
        finally:
            self._store_replies()
        if key in self._forgotten:
            raise _Forgotten
        return reply

    def _store_replies(self) -> None:
        if not self._unstored_replies:
            return
        keys = {paid.key for paid in self._unstored_replies}
        with self.database.writing() as db:
            self._forgotten |= keys.difference(conversations.keys_where(db, "key", keys))
            replies.add_all(db, [paid for paid in self._unstored_replies if paid.key not in self._forgotten])
        self._unstored_replies = []

    def _store(self) -> None:
        batch = self._unstored
        self._unstored = []
        with self.database.writing() as db:
            store_assessments(db, batch)


def store_assessments(db: Connection, batch: Sequence[tuple[str, Assessment]]) -> None:
    assessments.add(db, _still_wanted(db, batch))


def _still_wanted(db: Connection, batch: Sequence[tuple[str, Assessment]]) -> list[tuple[str, Assessment]]:
    """Leaves out the conversations that were forgotten, and the passes that another command has scored."""
    keys = conversations.keys_where(db, "key", {key for key, _ in batch})
    current = assessments.current(db, keys, {assessment.source.fingerprint for _, assessment in batch})
    scored = {(key, a.input_hash, a.repeat) for key in keys for a in current[key] if not a.failed}
    return [(key, a) for key, a in batch if key in keys and (key, a.input_hash, a.repeat) not in scored]
