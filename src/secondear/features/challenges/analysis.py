"""APR and ARS: how often a model's last reply meets its rubric."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import ClassVar

import numpy as np

from secondear.records.challenge import Challenge
from secondear.records.conversation import Failure
from secondear.records.estimate import Estimate
from secondear.records.reply import Usage
from secondear.records.result import Result
from secondear.records.view import View
from secondear.stats import intervals
from secondear.stats.arrays import Floats
from secondear.stats.comparing import paired_difference

_OF_A_SOUND = re.compile(
    r"\b(sounds?|noises?|in the background|background (of|noise|sound)"
    r"|(tone|sound) (of|in) (the \S+ |their |his |her )?voice|\w+'s (tone|voice)"
    r"|whisper\w*|sarcas\w+|bark\w*|cough\w*|sneez\w+|yawn\w*|siren|thunder|heard|audible|audio)\b",
    re.IGNORECASE,
)
_A_CONDITION = re.compile(
    r"\b(if|when|whenever|(every|any|each) ?time) (I|you|we) (ever )?"
    r"(say|mention|ask|use|talk|tell|bring|start|end)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True)
class Graded:
    id: str
    axis: str
    turns: int  # the number of caller turns
    tags: tuple[str, ...]
    met: tuple[bool | None, ...]  # None where there is no verdict
    is_empty: bool = False
    keys: tuple[str, ...] = ()  # of the stored conversations, one for each rubric item

    @property
    def is_whole(self) -> bool:
        return None not in self.met

    @property
    def share(self) -> float:
        return self.met.count(True) / len(self.met)


@dataclass(frozen=True, kw_only=True)
class Rates:
    apr: Estimate  # the share of conversations with every item met
    ars: Estimate  # the mean of each conversation's share


@dataclass(frozen=True, kw_only=True)
class ArmResult(Rates):
    agent: str
    input: str
    conversations: int
    rubric_items: int
    ungraded: int  # conversations that lack a verdict, and count in no rate
    apr_range: tuple[float, float]  # if every missing verdict were a fail, and a pass
    empty_replies: int
    axes: dict[str, Rates]
    lengths: dict[str, Rates]
    tags: dict[str, Rates]
    items: list[Graded]


@dataclass(frozen=True, kw_only=True)
class ArmComparison(Rates):
    """The second run's rates minus the first's, on the conversations that are fully graded in both."""

    first: str
    second: str


@dataclass(frozen=True, kw_only=True)
class ChallengeResult(Rates, Result):
    """The result of all runs. Its top-level rates and axes are those of the first run."""

    VIEW: ClassVar[View] = View("challenges", "challenge.html")

    set: str
    judge: str
    verdict: str  # whether that judge has been validated
    axes: dict[str, Rates]
    runs: list[ArmResult]
    comparisons: list[ArmComparison]
    spent: dict[str, Usage]
    failed: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def tags_of(challenge: Challenge) -> tuple[str, ...]:
    """Returns a challenge's tags. The published set has none, so they are guessed from its wording."""
    if challenge.tags is not None:
        return challenge.tags
    if challenge.axis == "INFERENCE_MEMORY" and any(map(_OF_A_SOUND.search, challenge.criteria)):
        return ("sound_cue",)
    earlier = (turn.text for turn in challenge.caller_turns[:-1])
    if challenge.axis == "INSTRUCTION_RETENTION" and any(map(_A_CONDITION.search, earlier)):
        return ("conditional",)
    return ()


def arm_name(agent: str, input: str) -> str:
    return f"{agent}/{input}"


def arm_result(agent: str, input: str, items: list[Graded]) -> ArmResult:
    return ArmResult(
        **vars(rates(items)),
        agent=agent,
        input=input,
        conversations=len(items),
        rubric_items=sum(len(item.met) for item in items),
        ungraded=sum(not item.is_whole for item in items),
        apr_range=(
            sum(all(item.met) for item in items) / len(items),
            sum(False not in item.met for item in items) / len(items),
        ),
        empty_replies=sum(item.is_empty for item in items),
        axes=_rates_by(sorted(items, key=lambda item: item.axis), lambda item: [item.axis]),
        lengths=_rates_by(sorted(items, key=lambda item: item.turns), lambda item: [str(item.turns)]),
        tags=_rates_by(items, lambda item: item.tags),
        items=items,
    )


def rates(items: Iterable[Graded]) -> Rates:
    shares = np.array([item.share for item in items if item.is_whole])
    if not len(shares):
        none = Estimate(reason="no conversation has all its verdicts")
        return Rates(apr=none, ars=none)
    ars = intervals.mean(shares, 0, 1)
    if ars.low is None:  # no share varies more than a pass or fail does, so Wilson's bounds hold
        ars = intervals.share(shares)
    return Rates(apr=intervals.share((shares == 1).astype(float)), ars=ars)


def comparisons(runs: Sequence[ArmResult]) -> Iterator[ArmComparison]:
    """Compares each pair of runs that share a model or an input, or every pair if no input repeats."""
    inputs_repeat = len({run.input for run in runs}) < len(runs)
    for first, second in combinations(runs, 2):
        if inputs_repeat and first.agent != second.agent and first.input != second.input:
            continue
        pairs = [
            (a.share, b.share)
            for a, b in zip(first.items, second.items, strict=True)
            if a.is_whole and b.is_whole
        ]
        shares = np.array(pairs).reshape(-1, 2)
        yield ArmComparison(
            first=arm_name(first.agent, first.input),
            second=arm_name(second.agent, second.input),
            apr=_paired((shares == 1).astype(float)),
            ars=_paired(shares),
        )


def _paired(pairs: Floats) -> Estimate:
    if not len(pairs):
        return Estimate(reason="no conversation has all its verdicts in both")
    difference = paired_difference(pairs[:, 1] - pairs[:, 0], is_rate=True, least_step=0)
    return replace(
        difference,
        low=max(-1, difference.low or 0),
        high=min(1, difference.high or 0),
        method="paired by conversation, with pseudo-pairs",
    )


def _rates_by(items: Iterable[Graded], names_of: Callable[[Graded], Iterable[str]]) -> dict[str, Rates]:
    groups = defaultdict(list)
    for item in items:
        for name in names_of(item):
            groups[name].append(item)
    return {name: rates(members) for name, members in groups.items()}
