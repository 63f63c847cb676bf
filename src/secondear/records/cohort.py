"""A named selection of conversations."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Cohort:
    name: str = ""
    where: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
