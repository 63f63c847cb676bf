"""What all the calls of a run share."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from secondear.audio.transcribe import Transcriber
from secondear.features.simulation.voice.conditions import CallCondition
from secondear.features.simulation.voice.events import EventPlan
from secondear.records.fingerprint import fingerprint
from secondear.records.settings import Calls

Result = TypeVar("Result")
_ON_DIALLING = {"ring_s", "max_sip_calls", "max_sip_minutes"}  # these do not change a finished call


def _give_way() -> None:
    if sys.platform == "linux":  # elsewhere this would lower the whole process
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)


@dataclass(frozen=True, kw_only=True)
class Phone:
    conditions: Sequence[CallCondition]
    events: EventPlan
    transcriber: Transcriber | None
    settings: Calls
    folder: Path  # for the recordings
    _workers: ThreadPoolExecutor = field(
        default_factory=lambda: ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // 2), initializer=_give_way)
    )

    @property
    def fingerprint(self) -> str:
        transcriber = self.transcriber.fingerprint if self.transcriber else None
        return fingerprint(self.events, transcriber, self.settings.model_dump(exclude=_ON_DIALLING))

    async def compute(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Runs speech work on a low-priority thread, so that it does not delay the clock of any call."""
        return await asyncio.get_running_loop().run_in_executor(self._workers, work, *arguments)
