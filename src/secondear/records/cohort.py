"""A named selection of conversations."""

from dataclasses import dataclass

from secondear.records.result import Result


@dataclass(frozen=True, kw_only=True)
class Cohort(Result):
    name: str = ""
    where: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
