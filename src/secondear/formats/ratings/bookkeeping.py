"""Tells, by its name, a column that a tool keeps for itself from one that a rater filled in."""

from secondear.formats.tables import normal_name

_LAST_WORDS = {
    *("id", "no", "nr", "number", "index", "row", "system", "version", "agent", "condition", "group"),
    *("date", "time", "timestamp", "duration", "seconds", "s", "ms", "length", "age", "year", "batch"),
    *("round", "trial", "probability", "weight", "flagged", "mean", "average", "avg", "median", "total"),
    *("count", "sec", "secs", "minutes", "idx", "seed", "latitude", "longitude", "tokens", "usd"),
    *("annotations", "predictions", "assignments", "attempts", "retries", "clicks"),
}
_NAMES = {
    *("project", "progress", "finished", "status", "agreement", "order", "position", "page", "attempt"),
    *("created_at", "updated_at", "created_by", "updated_by", "completed_by", "is_labeled", "overlap"),
    *("was_cancelled", "time_taken", "time_spent", "consent", "attention_check"),
    *("activetime", "starttime", "endtime", "worktime", "worktimeinseconds"),
    *("turns", "cost", "bonus", "golden", "trust", "trusted_judgments", "ip_address", "recaptcha_score"),
}
_COUNTS = ("num_", "n_", "number_of_", "count_", "total_", "unnamed_")


def is_bookkeeping(column: str) -> bool:
    name = normal_name(column)
    last_word = name.rpartition("_")[2]
    is_a_count = name.startswith(_COUNTS) and last_word not in ("score", "rating")
    return is_a_count or name in _NAMES or last_word in _LAST_WORDS
