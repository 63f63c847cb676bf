"""Many requests to one model: pacing, retries, and knowing when to stop."""

import asyncio
import random
import time
from collections import deque
from collections.abc import Callable

from secondear.llm.budget import Budget
from secondear.llm.client import Client
from secondear.llm.faults import Fault
from secondear.llm.prompt import Prompt
from secondear.records.reply import Reply

_TRIES = {"throttled": 5, "server": 4, "unreachable": 3}
# After this many requests in a row have run out of tries, the provider is taken to be down.
_GIVEN_UP = {"throttled": 2, "server": 10, "unreachable": 3}
_FIRST_DELAY_S = 0.5
_LONGEST_DELAY_S = 300


class Dispatcher:
    def __init__(self, client: Client, budget: Budget, concurrency: int) -> None:
        self.stopped: Fault | None = None
        self._client = client
        self._budget = budget
        self._concurrency = concurrency
        self._limit = 1.0  # the first request goes alone, to try the key and to show what one costs
        self._tried = False
        self._running = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._resume_at = 0.0
        self._slowed_at = 0.0
        self._replies = 0
        self._given_up = 0
        self._dearest_usd = 0.0

    async def send(
        self, prompt: Prompt, most_output_tokens: int, check: Callable[[], None] = lambda: None
    ) -> Reply:
        """Sends a prompt, with retries. Raises the last Fault once the tries have run out.

        `check` is called after any waiting and before each try, and may raise to withdraw the request.
        """
        tries = 0
        replies_before = self._replies
        while True:
            by_tool_call = self._client.by_tool_call
            try:
                return await self._send_once(prompt, most_output_tokens, check)
            except Fault as fault:
                if fault.kind == "no_schema" and prompt.schema and not by_tool_call:
                    self._client.by_tool_call = True
                    continue
                if fault.kind == "throttled" and self._replies > replies_before:
                    # Other requests are getting through, so start counting the tries again.
                    tries = 0
                    replies_before = self._replies
                tries += 1
                await asyncio.sleep(self._delay_s(fault, tries))

    def _delay_s(self, fault: Fault, tries: int) -> float:
        """Returns how long to wait before the next try. Raises the fault if there is to be no other try."""
        if (fault.delay_s or 0) > _LONGEST_DELAY_S:
            fault = Fault("exhausted", f"the provider asks for a wait of {fault.delay_s:.0f} s ({fault})")
        if fault.kind in ("misconfigured", "exhausted") and not self.stopped:
            self.stopped = fault
        if self.stopped or fault.kind not in _TRIES:
            raise fault
        if tries >= _TRIES[fault.kind]:
            self._given_up += 1
            if self._given_up >= _GIVEN_UP[fault.kind]:
                self.stopped = Fault(fault.kind, f"the provider keeps failing ({fault})")
            raise fault
        delay_s = max(fault.delay_s or 0, _FIRST_DELAY_S * 2 ** (tries - 1) * random.uniform(0.75, 1))
        if fault.kind == "throttled":
            self._resume_at = max(self._resume_at, time.monotonic() + delay_s)
        return delay_s

    async def _send_once(self, prompt: Prompt, most_output_tokens: int, check: Callable[[], None]) -> Reply:
        await self._enter()
        try:
            while not self.stopped and (wait_s := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(wait_s)
            return await self._paid(prompt, most_output_tokens, check)
        finally:
            self._leave()

    def _most_usd(self, prompt: Prompt, most_output_tokens: int) -> float:
        if not self._budget.is_capped:
            return 0.0
        prices = self._client.prices
        most_usd = prices.most_usd(prompt, most_output_tokens)
        if most_usd is None:
            raise Fault("misconfigured", str(prices.why_no_cap(prompt.audio_s > 0, prompt.speaks)))
        return max(most_usd, self._dearest_usd)

    async def _paid(self, prompt: Prompt, most_output_tokens: int, check: Callable[[], None]) -> Reply:
        hold = await self._budget.hold(self._most_usd(prompt, most_output_tokens))
        cost_usd: float | None = 0.0
        sent_at = time.monotonic()
        try:
            if self.stopped:
                raise self.stopped
            check()
            cost_usd = None  # if it is cancelled, it may still be billed
            reply = await self._client.send(prompt, most_output_tokens)
            cost_usd = reply.usage.cost_usd
        except Fault as fault:
            cost_usd = None if fault.kind == "unreachable" else 0.0
            if fault.kind == "throttled" and sent_at > self._slowed_at:  # once for each wave of refusals
                self._limit = max(1.0, min(self._limit, self._running) / 2)
                self._slowed_at = time.monotonic()
            elif fault.kind != "throttled":
                self._open_up()
            raise
        finally:
            self._budget.settle(hold, cost_usd)
        self._open_up()
        self._replies += 1
        self._given_up = 0
        self._dearest_usd = max(self._dearest_usd, cost_usd or 0)
        self._limit = min(self._concurrency, self._limit + 1 / self._limit)
        return reply

    def _open_up(self) -> None:
        if not self._tried and not self._slowed_at:
            self._limit = self._concurrency
        self._tried = True

    async def _enter(self) -> None:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # it had just been let in
                self._leave()
            raise

    def _leave(self) -> None:
        self._running -= 1
        # Admit the next request later, so that a fault can first stop or pause the others.
        asyncio.get_running_loop().call_soon(self._admit)

    def _admit(self) -> None:
        while self._waiting and self._running < int(self._limit):
            if not (turn := self._waiting.popleft()).done():
                self._running += 1
                turn.set_result(None)
