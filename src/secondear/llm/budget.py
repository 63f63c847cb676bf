"""A cap on spending that holds however many requests are under way."""

import asyncio
import math
from dataclasses import dataclass
from typing import Literal

from secondear.llm.faults import Fault


class OverBudget(Fault):
    """The user's own cap is used up, and not the provider's quota."""


@dataclass(frozen=True, eq=False)
class Hold:
    usd: float
    is_for_a_call: bool  # held until a realtime model next replies, which may itself wait for a request


class Budget:
    """A request first sets aside the most that it could cost, and waits if that does not fit."""

    def __init__(self, cap_usd: float | None) -> None:
        self._cap_usd = cap_usd
        self.spent_usd = 0.0
        self._holds: set[Hold] = set()
        self._settled = asyncio.Event()

    @property
    def is_capped(self) -> bool:
        return self._cap_usd is not None

    @property
    def room_usd(self) -> float:
        if self._cap_usd is None:
            return math.inf
        return self._cap_usd - self.spent_usd - sum(hold.usd for hold in self._holds)

    async def hold(
        self, most_usd: float, use: Literal["request", "new call", "open call"] = "request"
    ) -> Hold:
        """Sets money aside, waiting for room if necessary.

        A voice call that is under way must not stall, since that would count against its agent. So an open
        call never waits, a request never waits for a call, and a new call leaves room to spare.
        """
        while not self._fits(2 * most_usd if use == "new call" and self._holds else most_usd):
            worth_waiting = any(use == "new call" or not held.is_for_a_call for held in self._holds)
            if use == "open call" or not worth_waiting:
                raise OverBudget(
                    "exhausted",
                    f"--max-cost {self._cap_usd:g} is too little for a request of up to ${most_usd:.4f}",
                )
            self._settled.clear()
            await self._settled.wait()
        hold = Hold(most_usd, is_for_a_call=use != "request")
        self._holds.add(hold)
        return hold

    def settle(self, hold: Hold, cost_usd: float | None) -> None:
        """Releases a hold and records the cost.

        An unknown cost, as after a time-out, counts as the whole hold.
        """
        self._holds.remove(hold)
        self.spent_usd += hold.usd if cost_usd is None else cost_usd
        self._settled.set()

    def _fits(self, most_usd: float) -> bool:
        if self._cap_usd is None:
            return True
        return self.spent_usd + sum(hold.usd for hold in self._holds) + most_usd <= self._cap_usd
