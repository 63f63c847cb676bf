"""Model judges whose requests go to a file, and whose replies come from one."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from secondear.llm.models import ModelName
from secondear.llm.prices import Prices
from secondear.llm.prompt import Prompt
from secondear.llm.request_files import ReplyLine, read_replies
from secondear.pipeline.judge_requests import store_assessments
from secondear.pipeline.judge_tasks import JudgeQuestion, JudgeTask
from secondear.pipeline.open_requests import write_requests
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.reply import Usage
from secondear.records.settings import JudgingSettings
from secondear.records.spending import RequestFiles
from secondear.scorers.model_judge.answers import Unusable
from secondear.scorers.model_judge.judge import ModelJudge
from secondear.store import replies
from secondear.store.conversations import keys_where
from secondear.store.database import PAGE_ROWS, Connection
from secondear.workspace import Workspace

log = logging.getLogger(__name__)


def custom_id(judge: ModelJudge, key: str, request: str) -> str:
    """Names a request by all that decides its answer, so that no reply is taken for another's."""
    return fingerprint(judge.source.fingerprint, key, request)


@dataclass(kw_only=True)
class JudgeFiles:
    workspace: Workspace
    judges: Sequence[ModelJudge]
    tasks: Callable[[ModelJudge], Iterator[JudgeTask]]
    unsent_tasks: Callable[[ModelJudge], Iterator[JudgeTask]]  # without those that wait in a batch
    failed: list[Failure] = field(default_factory=list)
    spent: dict[str, tuple[int, Usage]] = field(default_factory=dict)  # requests and usage, by fingerprint
    _open: int = 0

    def exchange(self, files: RequestFiles, settings: JudgingSettings) -> None:
        """Reads the replies, scores what is answered, and then writes the requests that are still open."""
        lines = self._lines(files.replies) if files.replies else {}
        if files.later_prefix:
            lines = {id: same for id, same in lines.items() if not id.startswith(files.later_prefix)}
        given = len(lines)
        for judge in self.judges:
            self._score(judge, lines)
        self._refuse_others(lines, are_all=len(lines) == given)
        if files.replies:
            taken = sum(count for count, _ in self.spent.values())
            log.warning("New replies: %s. Requests still unanswered: %s.", f"{taken:,}", f"{self._open:,}")
        if files.requests:
            count = write_requests(files.requests, self._requests(), settings)
            log.warning("Requests written to %s: %s. Nothing was sent.", files.requests, f"{count:,}")

    def _lines(self, path: Path) -> dict[str, list[ReplyLine]]:
        lines: dict[str, list[ReplyLine]] = {}
        for line in read_replies(path):
            if line.custom_id:
                lines.setdefault(line.custom_id, []).append(line)
            else:
                self._fail(line, line.problem)
        if self.failed and not lines:
            raise InputError(f"{self.failed[0].source}: {self.failed[0].error}")
        return lines

    def _score(self, judge: ModelJudge, lines: dict[str, list[ReplyLine]]) -> None:
        """Takes this judge's lines out of `lines`."""
        tasks = self.tasks(judge)
        while page := list(islice(tasks, PAGE_ROWS)):
            with self.workspace.database.writing() as db:
                stored = set(keys_where(db, "key", {task.scored.conversation.key for task in page}))
                answered = []
                for task in page:
                    key = task.scored.conversation.key
                    if key not in stored:
                        continue
                    for question in task.open_questions:
                        self._take(db, task, question, lines.pop(custom_id(judge, key, question.request), []))
                    self._open += len(task.open_questions)
                    if not task.open_questions:
                        answered.append((key, task.assessment()))
                store_assessments(db, answered)
        if lines:  # a file may be read twice, or may have grown since
            with self.workspace.database.reading() as db:
                for key, request in replies.requests_of(db, judge.source.fingerprint):
                    lines.pop(custom_id(judge, key, request), None)

    def _take(
        self, db: Connection, task: JudgeTask, question: JudgeQuestion, lines: Sequence[ReplyLine]
    ) -> None:
        """Stores replies up to the first usable one. Bad lines matter only if there is none."""
        judge = task.judge
        name = judge.source.fingerprint
        prices = Prices(judge.model, self.workspace.settings.prices.get(str(judge.model)))
        problems = []
        for line in lines:
            if line.reply is None:
                problems.append((line, line.problem))
                continue
            reply = line.priced(prices)
            if all(reply.raw != earlier.raw for earlier in question.replies):
                replies.add(db, task.scored.conversation.key, name, question.request, reply)
                question.replies.append(reply)
                count, usage = self.spent.get(name, (0, Usage()))
                self.spent[name] = count + 1, Usage.total([usage, reply.usage])
            try:
                question.scores = judge.read(task.scored, question.part, reply)
                return
            except Unusable as problem:
                problems.append((line, f"{problem}; ask it again"))
        for line, reason in problems:
            self._fail(line, reason)

    def _refuse_others(self, lines: Mapping[str, list[ReplyLine]], are_all: bool) -> None:
        problem = (
            "it answers no request of this run. Give the same conversations, --judge, --rubric and other "
            "options as when the requests were written"
        )
        for line in (line for same_id in lines.values() for line in same_id):
            if are_all:
                raise InputError(f"{line.place}: {problem}. No reply in the file was used.")
            self._fail(line, problem)

    def _fail(self, line: ReplyLine, problem: str) -> None:
        self.failed.append(Failure(source=line.place, error=f"This line was not used: {problem}."))

    def _requests(self) -> Iterator[tuple[str, ModelName, Prompt]]:
        for judge in self.judges:
            for task in self.unsent_tasks(judge):
                conversation = task.scored.conversation
                for question in task.open_questions:
                    try:
                        prompt = judge.with_audio(task.scored, question.part)
                    except InputError as error:
                        self.failed.append(Failure(source=conversation.source, error=str(error)))
                        break
                    yield custom_id(judge, conversation.key, question.request), judge.model, prompt
