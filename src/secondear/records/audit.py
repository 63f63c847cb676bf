"""What an audit found of one judge, and what that rests on."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime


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
        return None
