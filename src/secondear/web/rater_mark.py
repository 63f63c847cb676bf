"""Telling apart the raters who share a browser."""

from secondear.records.fingerprint import fingerprint


def rater_mark(name: str) -> str:
    """Stands for a rater in an address and in a cookie's name. It is no secret, and opens nothing."""
    return fingerprint("rater", name)[:12]
