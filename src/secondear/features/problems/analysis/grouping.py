"""Groups the conversations that went wrong by how they went wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from secondear.features.problems.analysis.cases import Case, kind_name


@dataclass(frozen=True)
class Member:
    key: str
    turn: int | None
    start_s: float | None
    quote: str


@dataclass(frozen=True)
class Signature:
    """Every field is a sequence of strings, so `Signature(**json.loads(...))` restores it."""

    phrases: Sequence[str] = ()
    kinds: Sequence[str] = ()
    keywords: Sequence[str] = ()


@dataclass(frozen=True)
class Group:
    name: str
    members: tuple[Member, ...]
    signature: Signature


def group_cases(cases: Sequence[Case], seed: int = 0, embed: Callable[..., Any] | None = None) -> list[Group]:
    by_kind: dict[str, list[Member]] = {}
    for case in cases:
        if case.went_wrong and case.marks:
            mark = case.marks[0]
            by_kind.setdefault(mark.kind, []).append(Member(case.key, mark.turn, mark.start_s, mark.quote))
    groups = [Group(kind_name(kind), tuple(found), Signature(kinds=(kind,))) for kind, found in by_kind.items()]
    return sorted(groups, key=lambda group: -len(group.members))


def assign(case: Case, signatures: Sequence[Signature]) -> tuple[int, Member] | None:
    for mark in case.marks:
        for place, signature in enumerate(signatures):
            if mark.kind in signature.kinds:
                return place, Member(case.key, mark.turn, mark.start_s, mark.quote)
    return None
