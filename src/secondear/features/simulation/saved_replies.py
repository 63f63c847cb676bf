"""The model replies of an unfinished conversation, kept so that playing it again pays for none twice."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace

from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.llm.prompt import Prompt
from secondear.records.fingerprint import fingerprint
from secondear.records.reply import Reply
from secondear.store import trials
from secondear.store.database import Database
from secondear.text.masking import Masker


@dataclass(frozen=True, kw_only=True)
class SavedReplies:
    """A trial is seeded, so a second playing makes the same requests up to where the first one stopped."""

    database: Database
    pool: Pool
    masker: Masker | None
    key: str  # the trial's
    earlier: Mapping[str, Reply]  # by request

    async def ask(self, model: ModelName, prompt: Prompt, most_output_tokens: int | None = None) -> Reply:
        settings = self.pool.spending.settings
        limits = (most_output_tokens, settings.max_output_tokens)
        request = fingerprint(str(model), repr(prompt), limits, settings.temperature)
        if request in self.earlier:
            return self.earlier[request]
        reply = await self.pool.ask(model, prompt, most_output_tokens)
        if reply.finish != "unreadable" and not self._needs_masking(reply):
            # In a thread, so that no call's clock stops; shielded, so that Ctrl-C does not lose it.
            await asyncio.shield(asyncio.to_thread(self._save, request, replace(reply, raw="")))
        return reply

    def _needs_masking(self, reply: Reply) -> bool:
        """Such a reply may not be stored as it is, and masked it would lead to another conversation."""
        texts = [reply.text, reply.reasoning, *(call.arguments for call in reply.tool_calls)]
        return self.masker is not None and any(self.masker.text(text) != text for text in texts)

    def _save(self, request: str, reply: Reply) -> None:
        with self.database.writing() as db:
            trials.add_reply(db, self.key, request, reply)
