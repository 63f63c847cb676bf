"""Putting one judge's tasks to its provider's batch API, so that a killed run pays for nothing twice."""

import asyncio
import json
import logging
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeAlias

from secondear.llm.batch_api import BatchApi, Ended, Label, NotFound
from secondear.llm.budget import Budget
from secondear.llm.client import Client
from secondear.llm.faults import Fault
from secondear.llm.prompt import Prompt
from secondear.pipeline.judge_files import custom_id
from secondear.pipeline.judge_requests import store_assessments
from secondear.pipeline.judge_tasks import JudgeQuestion, JudgeTask
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.reply import Usage
from secondear.scorers.model_judge.answers import Unusable
from secondear.scorers.model_judge.judge import ModelJudge
from secondear.store import batches, replies
from secondear.store.conversations import keys_where
from secondear.store.database import PAGE_ROWS, Database

_FIRST_WAIT_S = 1.0
_LONGEST_WAIT_S = 60.0
_MOST_FAILED_LOOKS = 5
_ENVELOPE_BYTES = 200  # around each request's body
# Reading a reply needs only to know that a schema was asked for, unless audio has to be priced.
_ANY_PROMPT = Prompt(instructions="", text="?", schema={"type": "object", "properties": {}})

_Request: TypeAlias = tuple[str, str]  # a conversation's key, and the request's name

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class JudgeBatches:
    database: Database
    judge: ModelJudge
    tasks: Callable[[], Iterator[JudgeTask]]
    client: Client
    api: BatchApi
    budget: Budget
    most_output_tokens: int
    on_done: Callable[[], None]
    failures: list[tuple[str, Failure]] = field(default_factory=list)  # each with its conversation's key
    requests: int = 0
    usage: Usage = field(default_factory=Usage)
    _tried: set[_Request] = field(default_factory=set)
    _errors: dict[_Request, str] = field(default_factory=dict)
    _audio_prompts: dict[_Request, Prompt] = field(default_factory=dict)
    _most_usd: dict[_Request, float] = field(default_factory=dict)  # of those that this run sent

    @property
    def _name(self) -> str:
        return self.judge.source.fingerprint

    async def ask_all(self) -> None:
        """Under a cap, batches go in waves, each of which fits even at its dearest."""
        try:
            self._recover()
            while await self._send_wave():
                await self._wait()
        except Fault as fault:
            raise InputError(
                f"{self.judge.model}: {fault}. Any batch that was accepted is kept; "
                "run the same command again to collect it."
            ) from None
        finally:
            self._score()

    def _under_way(self) -> dict[str, str | None]:
        with self.database.reading() as db:
            return batches.under_way(db, self._name)

    def _recover(self) -> None:
        """Finds out whether the batches that a killed run was sending had arrived."""
        without_receipt = [label for label, batch in self._under_way().items() if batch is None]
        for label in without_receipt:
            try:
                with _expecting_json("its list of batches"):
                    batch = self.api.find(Label.parse(label), self._under_way().values())
            except NotFound:  # it has no batch API, so nothing is waiting there
                batch = None
            with self.database.writing() as db:
                if batch:
                    batches.accept(db, label, batch)
                else:
                    batches.remove(db, label)

    def _unsent(self) -> Iterator[tuple[_Request, JudgeTask, JudgeQuestion]]:
        with self.database.reading() as db:
            self._tried.update(batches.waiting(db, self._name))
        for task in self.tasks():
            for question in task.open_questions:
                request = task.scored.conversation.key, question.request
                if self.judge.listens:
                    self._audio_prompts[request] = question.part.prompt
                if request not in self._tried:
                    yield request, task, question

    async def _send_wave(self) -> bool:
        """Sends what fits the budget, and returns whether any batch is under way."""
        bodies: dict[_Request, dict[str, Any]] = {}
        size_bytes = 0
        room_usd = self.budget.room_usd
        for request, task, question in self._unsent():
            was_cut_short = bool(question.replies) and question.replies[-1].finish == "length"
            most_tokens = self.most_output_tokens * (2 if was_cut_short else 1)
            most_usd = self.client.prices.most_usd(question.part.prompt, most_tokens) or 0.0
            if most_usd > room_usd:
                self._errors[request] = f"--max-cost is too little for a request of up to ${most_usd:.4f}"
                continue
            self._errors.pop(request, None)
            self._tried.add(request)
            try:
                prompt = self.judge.with_audio(task.scored, question.part)
            except InputError as error:
                self._errors[request] = str(error)
                continue
            body = (await self.client.request_for(prompt, most_tokens))["body"]
            body_bytes = len(json.dumps(body)) + _ENVELOPE_BYTES
            if body_bytes > self.api.most_bytes:
                self._errors[request] = "the request is too large for a batch; run again without --batch"
                continue
            if len(bodies) >= self.api.most_requests or size_bytes + body_bytes > self.api.most_bytes:
                self._submit(bodies)
                bodies = {}
                size_bytes = 0
            bodies[request] = body
            size_bytes += body_bytes
            room_usd -= most_usd
            self._most_usd[request] = most_usd
        self._submit(bodies)
        return bool(self._under_way())

    def _submit(self, bodies: dict[_Request, dict[str, Any]]) -> None:
        with self.database.writing() as db:
            stored = set(keys_where(db, "key", {key for key, _ in bodies}))
            requests = [request for request in bodies if request[0] in stored]
            label = Label(round(time.time() * 1000), len(requests), secrets.token_hex(6))
            batches.add(db, self._name, str(label), requests)
        if not requests:
            return
        named_bodies = {custom_id(self.judge, *request): bodies[request] for request in requests}
        try:
            with _expecting_json("a new batch"):
                batch = self.api.submit(label, named_bodies)
        except Fault as fault:
            if isinstance(fault, NotFound) or fault.kind not in ("unreachable", "server"):  # surely refused
                with self.database.writing() as db:
                    batches.remove(db, str(label))
            raise
        with self.database.writing() as db:
            batches.accept(db, str(label), batch)
        log.warning("Sent the batch %s. Requests in it: %s.", batch, f"{len(requests):,}")

    async def _wait(self) -> None:
        log.warning("Waiting for the provider, for up to a day. You may stop, and run this again later.")
        wait_s = _FIRST_WAIT_S
        failed_looks = 0
        while True:
            try:
                for label, batch in self._under_way().items():
                    if batch and (ended := self._outcome(batch)):
                        await self._collect(label, ended)
                failed_looks = 0
            except Fault as fault:
                failed_looks += 1
                is_passing = fault.kind in ("throttled", "server", "unreachable")
                if not is_passing or failed_looks >= _MOST_FAILED_LOOKS:
                    raise
            if not self._under_way():
                return
            await asyncio.sleep(wait_s)
            wait_s = min(2 * wait_s, _LONGEST_WAIT_S)

    def _outcome(self, batch: str) -> Ended | None:
        try:
            with _expecting_json(f"the batch {batch}"):
                return self.api.outcome(batch)
        except NotFound:
            return Ended(state="the provider no longer has it")

    async def _collect(self, label: str, ended: Ended) -> None:
        with self.database.reading() as db:
            requests = [request for request, sent in batches.waiting(db, self._name).items() if sent == label]
        received = {}
        for request in requests:
            name = custom_id(self.judge, *request)
            if name in ended.bodies:
                prompt = self._audio_prompts.get(request, _ANY_PROMPT)
                received[request] = await self.client.read(prompt, ended.bodies[name])
            else:
                reason = ended.errors.get(name, ended.state)
                self._errors[request] = f"the batch gave no answer ({reason}); run again to ask anew"
        with self.database.writing() as db:
            stored = set(keys_where(db, "key", {key for key, _ in received}))
            for (key, name), reply in received.items():
                if key in stored:
                    replies.add(db, key, self._name, name, reply)
            batches.remove(db, label)
        self.requests += len(received)
        self.usage = Usage.total([self.usage, *(reply.usage for reply in received.values())])
        for request, reply in received.items():
            cost_usd = reply.usage.cost_usd
            self.budget.spent_usd += self._most_usd.get(request, 0.0) if cost_usd is None else cost_usd
        # A batch that was found by its size and time may be somebody else's, which must not be deleted.
        if received or any(custom_id(self.judge, *request) in ended.errors for request in requests):
            self._clear_up(ended)

    def _clear_up(self, ended: Ended) -> None:
        for path in ended.leftovers:
            with suppress(Fault):  # the replies are stored, and the provider's copy expires by itself
                self.api.call("DELETE", path)

    def _score(self) -> None:
        tasks = self.tasks()
        while page := list(islice(tasks, PAGE_ROWS)):
            assessed = []
            for task in page:
                conversation = task.scored.conversation
                errors = [self._error(task, question) for question in task.open_questions]
                if None in errors:  # it still waits, or was never sent
                    continue
                if errors:
                    message = f"{self.judge.source.name} did not score {conversation.id}: {errors[0]}"
                    self.failures.append(
                        (conversation.key, Failure(source=conversation.source, error=message))
                    )
                assessed.append((conversation.key, task.assessment(errors[0] if errors else None)))
                self.on_done()
            with self.database.writing() as db:
                store_assessments(db, assessed)

    def _error(self, task: JudgeTask, question: JudgeQuestion) -> str | None:
        if error := self._errors.get((task.scored.conversation.key, question.request)):
            return error
        try:
            for reply in question.replies[-1:]:
                self.judge.read(task.scored, question.part, reply)
        except Unusable as problem:
            return str(problem)
        return None


@contextmanager
def _expecting_json(subject: str) -> Iterator[None]:
    """Raises a Fault if the provider's answer is not in the form that its API documents."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Fault("server", f"the provider's answer about {subject} cannot be read") from None
