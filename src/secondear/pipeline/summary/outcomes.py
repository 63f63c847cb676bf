"""How a batch's conversations turned out, and the judges' other categories."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from secondear.records.call_outcome import CATEGORIES, outcome_of, platform_evaluation
from secondear.records.estimate import Estimate
from secondear.records.scored import ScoredConversation
from secondear.stats import intervals


@dataclass(frozen=True, kw_only=True)
class CategoryCount:
    category: str
    conversations: int
    share: Estimate
    bases: dict[str, int] = field(default_factory=dict)  # of an outcome, what told it


@dataclass(frozen=True, kw_only=True)
class OutcomeSummary:
    """Shares are of all conversations, since a log tells of failures more often than of successes."""

    counts: list[CategoryCount] = field(default_factory=list)
    unknown: int = 0
    went_wrong: int = 0
    platform_evaluated: int = 0
    platform_failed: int = 0


class OutcomeTally:
    def __init__(self) -> None:
        self._size = 0
        self._went_wrong = 0
        self._bases: dict[str, Counter[str]] = defaultdict(Counter)
        self._evaluations: Counter[bool | None] = Counter()
        self._others: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, scored: ScoredConversation) -> None:
        self._size += 1
        self._evaluations[platform_evaluation(scored.conversation)] += 1
        if outcome := outcome_of(scored):
            self._bases[outcome.category][outcome.basis] += 1
            self._went_wrong += outcome.went_wrong
        for name, category in scored.categories.items():
            if name != "outcome" or category not in CATEGORIES:
                self._others[name][category] += 1

    def outcomes(self) -> OutcomeSummary:
        counts = [
            CategoryCount(
                category=category,
                conversations=bases.total(),
                share=intervals.share_of(bases.total(), self._size),
                bases=dict(bases.most_common()),
            )
            for category in CATEGORIES
            if (bases := self._bases.get(category))
        ]
        return OutcomeSummary(
            counts=counts,
            unknown=self._size - sum(count.conversations for count in counts),
            went_wrong=self._went_wrong,
            platform_evaluated=self._evaluations[True] + self._evaluations[False],
            platform_failed=self._evaluations[False],
        )

    def categories(self) -> dict[str, list[CategoryCount]]:
        """By dimension, commonest first. Shares are of the conversations that got an answer."""
        return {
            name: [
                CategoryCount(
                    category=category, conversations=count, share=intervals.share_of(count, counts.total())
                )
                for category, count in counts.most_common()
            ]
            for name, counts in self._others.items()
        }
