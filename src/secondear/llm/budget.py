"""A cap on spending that holds however many requests are under way."""

import asyncio

from secondear.llm.faults import Fault


class Budget:
    """A request first sets aside the most that it could cost, and waits if that does not fit."""

    def __init__(self, cap_usd: float | None) -> None:
        self._cap_usd = cap_usd
        self.spent_usd = 0.0
        self._held_usd: list[float] = []
        self._settled = asyncio.Event()

    @property
    def is_capped(self) -> bool:
        return self._cap_usd is not None

    async def hold(self, most_usd: float) -> None:
        while self._cap_usd is not None and self.spent_usd + sum(self._held_usd) + most_usd > self._cap_usd:
            if not self._held_usd:
                raise Fault(
                    "exhausted",
                    f"--max-cost {self._cap_usd:g} is too little for a request of up to ${most_usd:.4f}",
                )
            self._settled.clear()
            await self._settled.wait()
        self._held_usd.append(most_usd)

    def settle(self, held_usd: float, cost_usd: float | None) -> None:
        """An unknown cost, as after a time-out, counts as all that was held."""
        self._held_usd.remove(held_usd)
        self.spent_usd += held_usd if cost_usd is None else cost_usd
        self._settled.set()
