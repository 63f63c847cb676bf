"""Which way a metric is better, where that can be told."""

import re
from functools import lru_cache
from typing import Literal

from secondear.records.observations import LOWER_IS_BETTER, Observations

_GOOD = r"reward|success|resol|complet|satisf|csat|nps|convert|purchase|helpful|(?<![a-z])rating"
_HIGHER_IS_BETTER = re.compile(_GOOD)
_NEGATED = re.compile(rf"(^|_)(un|in|dis|non_?|not_)({_GOOD})")
_AN_AMOUNT = re.compile(r"_(time|seconds|minutes|hours|days|tokens)$")  # as in resolution_time


@lru_cache(maxsize=4096)
def better_by_name(name: str) -> Literal["higher", "lower"] | None:
    if LOWER_IS_BETTER.search(name) or _NEGATED.search(name):
        return "lower"
    return "higher" if _HIGHER_IS_BETTER.search(name) and not _AN_AMOUNT.search(name) else None


def better_in(data: Observations, name: str) -> Literal["higher", "lower"] | None:
    """As its source defines it, or else by its name without the judge's."""
    defined = data.metrics.get(name)
    return (defined.better if defined else None) or better_by_name(name.rpartition(".")[2])
