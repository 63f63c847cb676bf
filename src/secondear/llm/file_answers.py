"""Answering any prompt from a reply file, and keeping the others for a request file."""

import hashlib
import logging

from secondear.llm.faults import Fault
from secondear.llm.models import ModelName
from secondear.llm.prices import Prices
from secondear.llm.prompt import Prompt
from secondear.llm.request_files import ReplyLine, read_replies, write_requests
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.reply import Reply
from secondear.records.settings import JudgingSettings
from secondear.records.spending import RequestFiles

log = logging.getLogger(__name__)


class Unanswered(Fault):
    """The reply file has no answer to this prompt yet."""


class FileAnswers:
    """Stands in for the providers. It stores nothing, and the last reply to a request counts."""

    def __init__(self, files: RequestFiles) -> None:
        self._files = files
        self._lines: dict[str, ReplyLine] = {}
        self._asked: set[str] = set()
        self._open: dict[str, tuple[str, ModelName, Prompt]] = {}
        for line in read_replies(files.replies) if files.replies else ():
            if line.reply:
                self._lines[line.custom_id] = line
            else:
                log.warning("%s was not used: %s.", line.place, line.problem)

    def answer(self, prices: Prices, prompt: Prompt) -> Reply:
        if prompt.history or prompt.tools or prompt.speaks:
            raise InputError("This needs a live exchange with the model; leave out --requests and --replies")
        audio = prompt.audio and hashlib.sha256(prompt.audio.data).hexdigest()
        name = fingerprint(
            str(prices.model), prompt.instructions, prompt.text, prompt.schema, prompt.seed, audio
        )
        self._asked.add(name)
        if line := self._lines.get(name):
            return line.priced(prices)
        self._open[name] = name, prices.model, prompt
        raise Unanswered("rejected", f"{prices.model} has not answered yet; give its reply with --replies")

    def finish(self, settings: JudgingSettings) -> None:
        """Writes the requests that are still open."""
        if not self._asked:
            return
        others = [line for name, line in self._lines.items() if name not in self._asked]
        if others:
            problem = f"{others[0].place} answers no request of this command"
            if len(others) == len(self._lines):
                raise InputError(f"{problem}. Give the same options as when the requests were written.")
            log.warning("%s. Such lines, which were not used: %s.", problem, f"{len(others):,}")
        if path := self._files.requests:
            count = write_requests(path, self._open.values(), settings)
            log.warning("Requests written to %s: %s. Nothing was sent.", path, f"{count:,}")
