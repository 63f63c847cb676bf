import asyncio

import pytest

from secondear.llm.budget import Budget
from secondear.llm.faults import Fault
from secondear.runtime.tasks import run_to_end


def test_only_a_new_call_waits_for_what_a_call_holds():
    async def spend():
        budget = Budget(1.0)
        first = await budget.hold(0.7, "new call")
        for use in ("request", "open call"):
            with pytest.raises(Fault, match="too little"):
                await asyncio.wait_for(budget.hold(0.5, use), 5)
        second = asyncio.create_task(budget.hold(0.5, "new call"))
        await asyncio.sleep(0)
        assert not second.done()
        budget.settle(first, 0.1)
        budget.settle(await second, None)
        return budget.spent_usd

    assert run_to_end(spend()) == pytest.approx(0.6)
