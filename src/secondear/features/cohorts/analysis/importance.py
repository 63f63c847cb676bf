"""Which findings matter most: whether callers were helped, then how it went, then what it took."""

import re

_OUTCOME = re.compile(
    r"reward|success|resol|complet|outcome|satisf|csat|nps|convert|abandon|called_back|^failed$"
)
_EXPENSE = re.compile(r"cost|price|usd|token|duration|(^|_)(turns|steps|words|tool_calls|messages)$")
_A_TIME = re.compile(r"_(m?s|time|seconds|minutes|hours|days)$")  # as in resolution_time


def importance(metric: str) -> int:
    """Returns 0 for an outcome, 1 for another measure of quality, and 2 for expense or mere size."""
    name = metric.lower()
    if _EXPENSE.search(name):
        return 2
    return 0 if _OUTCOME.search(name) and not _A_TIME.search(name) else 1
