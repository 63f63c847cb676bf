"""A POST that is sent again with the same Idempotency-Key gets its first answer, and does nothing more."""

import asyncio
from collections import OrderedDict
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from secondear.records.token import secret_hash

_REMEMBERED = 500


@dataclass
class _Answer:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    messages: list[Message] = field(default_factory=list)


@dataclass
class Repeats:
    """Answers stay in memory only, since some hold a new token's secret. A refusal is not remembered."""

    app: ASGIApp
    _answers: OrderedDict[str, _Answer] = field(default_factory=OrderedDict)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        key = Headers(scope=scope).get("idempotency-key")
        state = scope.get("state", {})
        # Senders of live traffic have keys of their own, and the intake already drops their repeats.
        if scope["method"] != "POST" or not key or state.get("role") not in ("admin", "rater"):
            await self.app(scope, receive, send)
            return
        request = secret_hash(repr((state["token_hash"], scope["path"], scope["query_string"], key)))
        answer = self._answers.setdefault(request, _Answer())
        if len(self._answers) > _REMEMBERED:
            self._answers.popitem(last=False)
        async with answer.lock:
            messages = answer.messages or await self._run(scope, receive)
            if messages and messages[0]["status"] < 400:
                answer.messages = messages
        for message in messages:
            await send(dict(message))

    async def _run(self, scope: Scope, receive: Receive) -> list[Message]:
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        await self.app(scope, receive, keep)
        return messages
