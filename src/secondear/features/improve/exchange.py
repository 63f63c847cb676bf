"""Getting one round of replies, from the store, a file or the provider. It stores replies, and no scores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from secondear.features.improve.proposing import read_guidance
from secondear.llm.budget import OverBudget
from secondear.llm.faults import Fault
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.llm.prices import Prices
from secondear.llm.prompt import Prompt
from secondear.llm.request_files import ReplyLine, read_replies
from secondear.pipeline.judge_files import custom_id
from secondear.pipeline.judge_requests import JudgeRequester
from secondear.pipeline.judge_tasks import JudgeQuestion, JudgeTask
from secondear.pipeline.open_requests import write_requests
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, Progress
from secondear.records.reply import Reply, Usage
from secondear.records.spending import Spending
from secondear.runtime.tasks import each_of, run_to_end
from secondear.scorers.model_judge.answers import Unusable
from secondear.store import replies
from secondear.store.conversations import keys_where
from secondear.store.locks import Locks
from secondear.store.tunings import PROPOSER
from secondear.workspace import Workspace

_TRIES = 3  # after this many unusable replies, a request is given up for good
_KEPT = "Every reply so far is kept, so the same command goes on from here."


class Waiting(Exception):
    """The reply file does not answer this round yet."""

    def __init__(self, stage: str, requests: int) -> None:
        self.stage = stage
        self.requests = requests


class OutOfMoney(InputError):
    """The cap, or the provider's quota, is used up."""


@dataclass(kw_only=True)
class Proposal:
    model: ModelName
    key: str  # of the conversation under which its replies are stored
    request: str
    prompts: Sequence[Prompt]  # ever shorter, for a model whose context is small
    replies: list[Reply]

    @property
    def guidance(self) -> str:
        return next(filter(None, map(read_guidance, self.replies)), "")

    @property
    def is_open(self) -> bool:
        return not self.guidance and len(self.replies) < _TRIES


def is_open(task: JudgeTask) -> bool:
    """Tells whether the task lacks an answer, and has not been given up."""
    return bool(task.open_questions) and all(len(q.replies) < _TRIES for q in task.open_questions)


def _is_answered(task: JudgeTask, question: JudgeQuestion) -> bool:
    """Reads the latest reply into the question, and tells whether that now has scores."""
    if question.scores is None and question.replies:
        with suppress(Unusable):
            question.scores = task.judge.read(task.scored, question.part, question.replies[-1])
    return question.scores is not None


@dataclass(kw_only=True)
class Exchange:
    space: Workspace
    spending: Spending
    on_progress: OnProgress
    failed: list[Failure] = field(default_factory=list)
    requests: int = 0
    usage: Usage = field(default_factory=Usage)
    used_usd: float = 0.0  # under a cap, a request of unknown cost counts at its most
    _lines: dict[str, list[ReplyLine]] = field(default_factory=dict)
    _known_ids: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        files = self.spending.files
        for line in read_replies(files.replies) if files and files.replies else ():
            if line.custom_id:
                self._lines.setdefault(line.custom_id, []).append(line)
            else:
                self._fail(line, line.problem)
        if self.failed and not self._lines:
            raise InputError(f"{self.failed[0].source}: {self.failed[0].error}")

    def prices(self, model: ModelName) -> Prices:
        return Prices(model, self.space.settings.prices.get(str(model)))

    def judge(self, stage: str, tasks: Sequence[JudgeTask], reserved_usd: float = 0.0) -> None:
        if self.spending.files:
            for task in tasks:
                self._judge_from_file(task)
            if waiting := sum(len(task.open_questions) for task in tasks if is_open(task)):
                self.finish(self._requests(tasks))
                raise Waiting(stage, waiting)
        elif due := list(filter(is_open, tasks)):
            with self.space.database.locks() as locks:
                run_to_end(self._judge_live(stage, due, self._pool(reserved_usd), locks))

    def propose(self, stage: str, proposals: Sequence[Proposal], reserved_usd: float) -> None:
        if self.spending.files:
            for proposal in proposals:
                self._propose_from_file(proposal)
            if due := [(p.request, p.model, p.prompts[0]) for p in proposals if p.is_open]:
                self.finish(due)
                raise Waiting(stage, len(due))
        elif any(proposal.is_open for proposal in proposals):
            with self.space.database.locks() as locks:
                run_to_end(self._propose_live(proposals, self._pool(reserved_usd), locks))

    def finish(self, requests: Iterable[tuple[str, ModelName, Prompt]] = ()) -> None:
        """Reports the reply file's unused lines, and writes the open requests to the request file."""
        others = [line for name, same in self._lines.items() if name not in self._known_ids for line in same]
        problem = (
            "it answers no request of this command. Keep the ratings, --judge, --rubric and the other "
            "options as they were when the requests were written"
        )
        if others and self._known_ids.isdisjoint(self._lines):
            raise InputError(f"{others[0].place}: {problem}.")
        for line in others:
            self._fail(line, problem)
        if self.spending.files and self.spending.files.requests:
            write_requests(self.spending.files.requests, requests, self.spending.settings)

    def _pool(self, reserved_usd: float) -> Pool:
        return Pool(self.spending.after(self.used_usd + reserved_usd), self.space.settings.prices)

    async def _judge_live(self, stage: str, tasks: Sequence[JudgeTask], pool: Pool, locks: Locks) -> None:
        done = count(1)
        model = tasks[0].judge.model
        async with pool:
            requester = JudgeRequester(
                database=self.space.database,
                locks=locks,
                dispatcher=pool.dispatcher(model),
                most_output_tokens=self.spending.settings.max_output_tokens,
                on_done=lambda: self.on_progress(Progress(stage.capitalize(), next(done), len(tasks))),
                keeps_scores=False,
            )
            await requester.ask_all(iter(tasks), self.spending.settings.concurrency)
        self.used_usd += pool.budget.spent_usd
        self._tally(requester.usage, requester.requests)
        if stopped := requester.dispatcher.stopped:
            raise self._stop(model, stopped)
        for key, failure in requester.failures:
            # An outage says nothing of the judge, so it must not decide between candidates.
            if (kind := requester.fault_kinds.get(key, "rejected")) not in ("rejected", "too_long"):
                raise self._stop(model, Fault(kind, failure.error))

    async def _propose_live(self, proposals: Sequence[Proposal], pool: Pool, locks: Locks) -> None:
        stops: list[InputError] = []

        async def ask(proposal: Proposal) -> None:
            prompts = list(proposal.prompts)
            async with locks.holding(f"proposal {proposal.request}"):
                with self.space.database.reading() as db:  # another command may have asked meanwhile
                    received = replies.by_request(db, [proposal.key], PROPOSER)
                proposal.replies = received[proposal.key, proposal.request]
                while proposal.is_open:
                    try:
                        reply = await pool.ask(proposal.model, prompts[0])
                    except Fault as fault:
                        if fault.kind == "too_long" and len(prompts) > 1:
                            prompts.pop(0)
                            continue
                        # It is raised later, since the requests that are under way are paid for.
                        if stopped := pool.dispatcher(proposal.model).stopped:
                            stops.append(self._stop(proposal.model, stopped))
                        else:
                            stops.append(InputError(f"{fault}. {_KEPT}"))
                        return
                    self._keep(proposal.key, PROPOSER, proposal.request, reply)
                    proposal.replies.append(reply)

        async with pool:
            await each_of(proposals, ask, self.spending.settings.concurrency)
        self.used_usd += pool.budget.spent_usd
        if stops:
            raise stops[0]

    def _stop(self, model: ModelName, fault: Fault) -> InputError:
        if fault.kind != "exhausted":
            return InputError(f"{model}: {fault}. {_KEPT}")
        if isinstance(fault, OverBudget):  # its own message gives only this round's share of the cap
            return OutOfMoney(
                f"--max-cost is used up, apart from what is set aside for the sealed test. {_KEPT}"
            )
        return OutOfMoney(f"{model}: {fault}. {_KEPT}")

    def _judge_from_file(self, task: JudgeTask) -> None:
        key = task.scored.conversation.key
        judge = task.judge
        for question in task.questions:
            is_answered = partial(_is_answered, task, question)
            name = custom_id(judge, key, question.request)
            for reply in self._new_replies(name, judge.model, question.replies, is_answered):
                self._keep(key, judge.source.fingerprint, question.request, reply)

    def _propose_from_file(self, proposal: Proposal) -> None:
        for reply in self._new_replies(
            proposal.request, proposal.model, proposal.replies, lambda: bool(proposal.guidance)
        ):
            self._keep(proposal.key, PROPOSER, proposal.request, reply)

    def _new_replies(
        self, name: str, model: ModelName, received: list[Reply], is_answered: Callable[[], bool]
    ) -> list[Reply]:
        """Adds the file's replies to `received`, up to the first usable one, and returns those added."""
        self._known_ids.add(name)
        earlier = len(received)
        lines = self._lines.get(name, [])
        for line in lines:
            if not is_answered() and line.reply and all(line.reply.raw != reply.raw for reply in received):
                received.append(line.priced(self.prices(model)))
        if not is_answered():
            for line in lines:
                self._fail(line, line.problem or "its answer does not have the form that was asked for")
        return received[earlier:]

    def _requests(self, tasks: Sequence[JudgeTask]) -> Iterator[tuple[str, ModelName, Prompt]]:
        for task in filter(is_open, tasks):
            for question in task.open_questions:
                name = custom_id(task.judge, task.scored.conversation.key, question.request)
                yield name, task.judge.model, task.judge.with_audio(task.scored, question.part)

    def _keep(self, key: str, judge: str, request: str, reply: Reply) -> None:
        with self.space.database.writing() as db:
            if keys_where(db, "key", [key]):
                replies.add(db, key, judge, request, reply)
        self._tally(reply.usage, 1)

    def _tally(self, usage: Usage, requests: int) -> None:
        self.requests += requests
        self.usage = Usage.total([self.usage, usage])

    def _fail(self, line: ReplyLine, problem: str) -> None:
        self.failed.append(Failure(source=line.place, error=f"This line was not used: {problem}."))
