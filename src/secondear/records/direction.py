"""Which way a metric is better, where its name tells."""

import re
from functools import lru_cache
from typing import Literal

_LOWER_IS_BETTER = re.compile(
    r"latenc|gap|delay|wait|error|fail|violation|loop|repeat|cost|dead_air|false_stop|talk_over|annoy|complain|abandon|called_back|handoff|^turns$|_ms$|_s$"
)
_GOOD = r"reward|success|resol|complet|satisf|csat|nps|convert|purchase|helpful|(?<![a-z])rating"
_HIGHER_IS_BETTER = re.compile(_GOOD)
_NEGATED = re.compile(rf"(^|_)(un|in|dis|non_?|not_)({_GOOD})")
_AN_AMOUNT = re.compile(r"_(time|seconds|minutes|hours|days|tokens)$")  # as in resolution_time


@lru_cache(maxsize=4096)
def better_by_name(name: str) -> Literal["higher", "lower"] | None:
    if _LOWER_IS_BETTER.search(name) or _NEGATED.search(name):
        return "lower"
    return "higher" if _HIGHER_IS_BETTER.search(name) and not _AN_AMOUNT.search(name) else None
