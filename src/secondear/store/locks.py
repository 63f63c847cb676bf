"""Locks on pieces of paid work, so that two commands never buy the same reply.

A lock ends with its process, so a killed command holds nobody up.
"""

import asyncio
import logging
import time
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Protocol

_LOOK_AGAIN_S = 0.05
_PATIENCE_S = 10

log = logging.getLogger(__name__)


class NumberedLocks(Protocol):
    def try_lock(self, number: int) -> bool: ...

    def unlock(self, number: int) -> None: ...

    def close(self) -> None: ...


class Locks:
    """One command's locks. Use it from one event loop."""

    def __init__(self, numbered: NumberedLocks) -> None:
        self._numbered = numbered
        self._held: set[int] = set()
        self._has_explained = False

    @asynccontextmanager
    async def holding(self, name: str) -> AsyncIterator[None]:
        """Waits until nobody else holds this name. Look in the store again, as the work may be done."""
        number = zlib.crc32(name.encode()) >> 1  # two names with the same number merely take turns
        started_at = time.monotonic()
        while number in self._held or not self._numbered.try_lock(number):
            if not self._has_explained and time.monotonic() - started_at > _PATIENCE_S:
                self._has_explained = True
                log.warning("Another command is at work on the same conversations, so this one waits for it.")
            await asyncio.sleep(_LOOK_AGAIN_S)
        self._held.add(number)
        try:
            yield
        finally:
            self._held.remove(number)
            self._numbered.unlock(number)

    def close(self) -> None:
        self._numbered.close()
