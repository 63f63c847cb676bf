"""What an audit found of one judge, and what that rests on."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, TypeAlias

from secondear.records.selection import Condition, Selection, field_name

Answer: TypeAlias = Literal["holds", "fails", "unknown"]


@dataclass(frozen=True, kw_only=True)
class Audit:
    judge: str
    fingerprint: str
    dimension: str
    served_models: tuple[str, ...]
    simulators: tuple[str, ...]
    pool: tuple[str, ...]  # the agents, and their families
    resolution: float | None
    made_at: datetime
    # The two answers are None in an audit that was stored without them.
    ranking_validity: Answer | None = None
    construct_validity: Answer | None = None
    selection: Selection = field(default_factory=Selection)  # the conversations that it was made on

    def covers(self, selection: Selection) -> bool:
        """Tells whether all that `selection` picks lies within this audit's own selection."""
        audited = self.selection
        if audited.since and not (selection.since and selection.since >= audited.since):
            return False
        if audited.before and not (selection.before and selection.before <= audited.before):
            return False
        return set(map(_plain, audited.all_conditions)) <= set(map(_plain, selection.all_conditions))

    @property
    def failure(self) -> str | None:
        """What the judge failed on, if anything."""
        if self.construct_validity == "fails":
            return "it likes conversations that failed"
        if self.ranking_validity == "fails":
            return "it does not rank agents as the reward does"
        return None

    def outdated_by(
        self,
        fingerprints: Collection[str],
        served_models: Collection[str],
        simulators: Collection[str],
        agents: Collection[Collection[str]],
    ) -> str | None:
        """Why it must be redone, if so. Each agent is given with its family."""
        if set(fingerprints) != {self.fingerprint} or not set(served_models) <= set(self.served_models):
            return "the judge has changed"
        if set(simulators) != set(self.simulators):
            return "the simulated caller has changed"
        if new := sorted(min(names) for names in agents if set(names).isdisjoint(self.pool)):
            return f"{new[0]} was not in its pool of agents"
        if self.construct_validity is None:
            return "it was stored without its answers"
        return None


def _plain(condition: Condition) -> Condition:
    return replace(condition, key=field_name(condition.key, ()))
