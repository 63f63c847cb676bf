"""The conversations of a run: agents by tasks by personas by trials."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from secondear.domains.tasks import Task
from secondear.features.simulation.candidates import Candidate
from secondear.features.simulation.personas import Persona
from secondear.features.simulation.setting import Setting
from secondear.features.simulation.trials import Trial


@dataclass(frozen=True, kw_only=True)
class TrialGrid:
    setting: Setting
    candidates: Sequence[Candidate]
    tasks: Sequence[Task]
    personas: Sequence[Persona]
    trials: int

    def __len__(self) -> int:
        return prod(map(len, self._axes))

    def __iter__(self) -> Iterator[Trial]:
        """Agents take turns, so that a run that is cut short has treated them alike."""
        for number, condition, persona, task, candidate in product(*self._axes):
            yield Trial(
                setting=self.setting,
                candidate=candidate,
                task=task,
                persona=persona,
                number=number,
                condition=condition,
            )

    @property
    def _axes(self) -> tuple[Sequence[Any], ...]:
        conditions = self.setting.phone.conditions if self.setting.phone else [None]
        return range(self.trials), conditions, self.personas, self.tasks, self.candidates
