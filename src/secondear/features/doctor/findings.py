"""What `doctor` returns. These fields are the keys of `doctor --json`."""

from dataclasses import dataclass
from typing import Literal

from secondear.records.result import Result


@dataclass(frozen=True)
class Checkup:
    name: str
    status: Literal["ok", "unused", "warning", "problem"]  # unused: absent, and nothing needs it yet
    detail: str


@dataclass(frozen=True, kw_only=True)
class DoctorResult(Result):
    ok: bool  # no check found a problem, although some may warn
    version: str
    checks: list[Checkup]
