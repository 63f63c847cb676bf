"""How a sample is shared among strata, and what several samples add up to."""

import heapq
from collections.abc import Iterable, Mapping
from math import prod
from typing import TypeVar

Stratum = TypeVar("Stratum", bound=tuple[str, ...])


def evenly(sizes: Mapping[Stratum, int], total: int) -> dict[Stratum, int]:
    """Takes the same number from each stratum, so that small ones can be judged too.

    What a small stratum lacks comes from the others.
    """
    taken = dict.fromkeys(sizes, 0)
    waiting = sorted((0, -size, stratum) for stratum, size in sizes.items() if size)
    for _ in range(min(total, sum(sizes.values()))):
        count, negative_size, stratum = heapq.heappop(waiting)
        taken[stratum] = count + 1
        if count + 1 < -negative_size:
            heapq.heappush(waiting, (count + 1, negative_size, stratum))
    return taken


def at_least_once(chances: Iterable[float]) -> float:
    """Returns the chance that an item is taken in any of several draws.

    Each of `chances` is the chance in one draw, given that no earlier draw took the item.
    """
    return 1 - prod(1 - chance for chance in chances)
