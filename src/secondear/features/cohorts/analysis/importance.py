"""Which findings matter most: whether callers were helped, then how it went, then what it took."""

import re

OUTCOME, QUALITY, EXPENSE = range(3)

_OUTCOME = re.compile(
    r"reward|success|resol|complet|outcome|satisf|csat|nps|convert|abandon|called_back|^failed$"
)
_EXPENSE = re.compile(r"cost|price|usd|token|duration|(^|_)(turns|steps|words|tool_calls|messages)$")
_A_TIME = re.compile(r"_(m?s|time|seconds|minutes|hours|days)$")  # as in resolution_time


def importance(metric: str) -> int:
    """Returns a rank, the lowest first. Mere size counts as expense."""
    name = metric.lower()
    if _EXPENSE.search(name):
        return EXPENSE
    return OUTCOME if _OUTCOME.search(name) and not _A_TIME.search(name) else QUALITY
