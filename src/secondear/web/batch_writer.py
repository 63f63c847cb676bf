"""Requests share a transaction, and each is answered only once that is on disk."""

import asyncio
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from fastapi import HTTPException

from secondear.features.monitor.arrivals import Arrival
from secondear.features.monitor.intake import Intake
from secondear.records.errors import StoreUnavailable

_AT_ONCE = 200
_GATHERING_S = 0.001
# Limits on the requests that are being read or stored at one time.
_MOST_REQUESTS = 2000
_MOST_BYTES = 512 << 20
_CHECKED_AT_ONCE = 1


@dataclass
class BatchWriter:
    intake: Intake
    is_backed_up: bool = False  # the queue is at its limit
    _requests: int = 0
    _bytes: int = 0
    _waiting: list[tuple[Arrival, "asyncio.Future[Exception | None]"]] = field(default_factory=list)
    _writer: "asyncio.Task[None] | None" = None
    _thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))

    @contextmanager
    def admitted(self, size_bytes: int) -> Iterator[None]:
        if self.is_backed_up or self._requests >= _MOST_REQUESTS or self._bytes + size_bytes > _MOST_BYTES:
            delay_s = 30 if self.is_backed_up else 1
            raise HTTPException(
                429, f"Overloaded. Send it again in {delay_s} s.", {"retry-after": str(delay_s)}
            )
        self._requests += 1
        self._bytes += size_bytes
        try:
            yield
        finally:
            self._requests -= 1
            self._bytes -= size_bytes

    async def store(self, arrival: Arrival) -> None:
        done = asyncio.get_running_loop().create_future()
        self._waiting.append((arrival, done))
        if self._writer is None:
            self._writer = asyncio.create_task(self._write_all())
        if error := await asyncio.shield(done):
            raise error

    async def _write_all(self) -> None:
        while self._waiting:
            await self._gather()
            batch = self._waiting[:_AT_ONCE]
            del self._waiting[:_AT_ONCE]
            arrivals = [arrival for arrival, _ in batch]
            # With nobody else waiting, there is time for the text checks too.
            check_now = self._requests == 1 and len(arrivals[0].conversations) <= _CHECKED_AT_ONCE
            errors = await asyncio.get_running_loop().run_in_executor(
                self._thread, self._write, arrivals, check_now
            )
            for (_, done), error in zip(batch, errors, strict=True):
                done.set_result(error)
        self._writer = None

    async def _gather(self) -> None:
        """Waits while more requests keep coming. A transaction costs as much as storing ten chats."""
        count = 0
        while count < len(self._waiting) < _AT_ONCE:
            count = len(self._waiting)
            await asyncio.sleep(_GATHERING_S)

    def _write(self, arrivals: Sequence[Arrival], check_now: bool) -> list[Exception | None]:
        try:
            self.intake.store(arrivals, check_now)
        except Exception as error:
            if len(arrivals) == 1 or isinstance(error, StoreUnavailable):
                return [error] * len(arrivals)
            return [self._write([arrival], check_now)[0] for arrival in arrivals]  # one of them is at fault
        return [None] * len(arrivals)
