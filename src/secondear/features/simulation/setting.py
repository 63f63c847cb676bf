"""What all of a run's conversations share, and the user's hooks that run before and after each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import anyio

from secondear.domains.domain import Domain
from secondear.domains.tasks import Task
from secondear.domains.user_code import Function
from secondear.features.simulation import model_caller
from secondear.features.simulation.voice.phone import Phone
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.language import Language


@dataclass(frozen=True, kw_only=True)
class Setting:
    domain: Domain
    pool: Pool
    caller: ModelName | None = None  # else it is scripted
    prepare: Function | None = None
    verify: Function | None = None
    phone: Phone | None = None  # for agents that take calls
    seed: int = 0
    is_test: bool = False  # a suite is run, whose tasks need no reward
    languages: Sequence[Language] = ()  # the workspace's files; without them, the built-in ones

    @property
    def simulator(self) -> str:
        return str(self.caller or "scripted")

    @cached_property
    def fingerprint(self) -> str:
        hooks = [hook.fingerprint if hook else None for hook in (self.prepare, self.verify)]
        return fingerprint(
            self.domain.fingerprint,
            model_caller.INSTRUCTIONS if self.caller else None,
            hooks,
            self.phone.fingerprint if self.phone else None,
        )

    async def call_hook(self, hook: Function, task: Task, **offered: Any) -> Any:
        """Returns the answer of --prepare or --verify. Raises InputError if it takes too long."""
        timeout_s = self.pool.spending.settings.timeout_s
        with anyio.move_on_after(timeout_s):
            return await hook(task.model_dump(), **offered)
        raise InputError(f"it gave no answer within {timeout_s:g} s; see --timeout")
