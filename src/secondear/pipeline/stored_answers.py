"""Prompts that belong to no conversation. Each usable reply is stored, so it is paid for only once."""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from secondear.llm.faults import Unanswered
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.llm.prompt import Prompt
from secondear.llm.request_files import ReplyLine, read_replies
from secondear.pipeline.open_requests import write_requests
from secondear.records.fingerprint import fingerprint
from secondear.records.spending import Spending
from secondear.store import problems as stored
from secondear.text.written import storable
from secondear.workspace import Workspace

log = logging.getLogger(__name__)
Answer = TypeVar("Answer")
_TRIES = 2


class StoredAnswers:
    """Asks the store first, and then the provider or the reply file. Its custom ids start with `prefix`."""

    def __init__(self, space: Workspace, model: ModelName, spending: Spending, prefix: str = "") -> None:
        self.model = model
        self.pool = Pool(replace(spending, files=None), space.settings.prices)
        self.open: dict[str, Prompt] = {}  # by custom id
        self.unclaimed: dict[str, list[ReplyLine]] = defaultdict(list)  # the reply file's lines, by custom id
        self._database = space.database
        self._files = spending.files
        self._prefix = prefix
        if self._files and self._files.replies:
            for line in read_replies(self._files.replies):
                if line.custom_id.startswith(prefix):
                    self.unclaimed[line.custom_id].append(line)

    def stored_reply(self, prompt: Prompt) -> str | None:
        with self._database.reading() as db:
            return stored.reply_to(db, self._request(prompt))

    async def ask(self, prompt: Prompt, read: Callable[[str], Answer | None]) -> Answer | None:
        """Returns what `read` makes of the reply, or None if it can use no reply.

        Raises a Fault if the provider fails, and Unanswered if the reply file has no usable reply.
        """
        custom_id = self._prefix + self._request(prompt)
        lines = self.unclaimed.pop(custom_id, [])
        if (earlier := self.stored_reply(prompt)) and (answer := read(earlier)) is not None:
            return answer
        if not self._files:
            for _ in range(_TRIES):
                reply = await self.pool.ask(self.model, prompt)
                if (answer := self._keep(prompt, reply.said, read)) is not None:
                    return answer
            return None
        for line in reversed(lines):
            if line.reply and (answer := self._keep(prompt, line.reply.said, read)) is not None:
                return answer
            problem = line.problem or "it holds no usable answer in the form that was asked for; ask it again"
            log.warning("%s was not used: %s.", line.place, problem)
        self.open[custom_id] = prompt
        raise Unanswered("rejected", f"{self.model} has not answered yet")

    def write_open_requests(self) -> None:
        if self._files and (path := self._files.requests):
            requests = [(custom_id, self.model, prompt) for custom_id, prompt in self.open.items()]
            count = write_requests(path, requests, self.pool.spending.settings)
            log.warning("Requests written to %s: %s. Nothing was sent.", path, f"{count:,}")

    def _request(self, prompt: Prompt) -> str:
        return fingerprint(str(self.model), prompt.instructions, prompt.text)

    def _keep(self, prompt: Prompt, said: str, read: Callable[[str], Answer | None]) -> Answer | None:
        answer = read(storable(said))
        if answer is not None:
            with self._database.writing() as db:
                stored.add_reply(db, self._request(prompt), storable(said))
        return answer
