"""The pool of models that a simulation, a test or a challenge pays for."""

from secondear.llm.pool import Pool
from secondear.records.settings import Settings
from secondear.records.spending import Confirm, Spending, spending_for


def pool_for(
    settings: Settings,
    *,
    concurrency: int | None = None,
    timeout_s: float | None = None,
    max_cost_usd: float | None = None,
    confirm: Confirm | None = None,
) -> Pool:
    limits = {"concurrency": concurrency, "timeout_s": timeout_s}
    spending = spending_for(settings.judging, limits, max_cost_usd, dry_run=False, confirm=confirm)
    return Pool(spending, settings.prices)


def left_for_judges(pool: Pool) -> Spending:
    """Returns the pool's terms, with what its agents and callers have cost taken off the cap."""
    return pool.spending.after(pool.budget.spent_usd)
