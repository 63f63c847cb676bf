"""A gate that is looked at before it is signed. Its evidence is frozen only by the signature.

A verdict is shown only for rows whose look has been counted. Otherwise somebody could watch the data grow,
and sign at the first lucky moment.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from secondear.features.gate.analysis.arms import Arms
from secondear.features.gate.evidence import approvals, approve, freeze, id_for
from secondear.features.gate.gate import record_look, weigh
from secondear.pipeline.looks import counted_look
from secondear.pipeline.observations import SelectionOptions
from secondear.records.errors import InputError
from secondear.records.gate import GateResult
from secondear.workspace import Workspace
from secondear.workspace.arguments import plain_name

_CHANGED = "The conversations have changed since this was shown, so nothing was signed. Reload the page."


class UncountedLook(InputError):
    """These rows have not been compared before."""


@dataclass(frozen=True, kw_only=True)
class VersionComparison:
    space: Workspace
    picking: SelectionOptions
    baseline: str
    candidate: str
    metrics: list[str]
    margin: float | None
    better: Literal["higher", "lower"] | None
    is_corrected: bool

    def count_look(self) -> None:
        """Notes that the question was asked of these rows. The same rows are counted once."""
        self._weigh(partial(record_look, self.space))

    def shown(self) -> tuple[GateResult, Arms]:
        """Returns the evidence with its id and signatures, and stores nothing. May raise UncountedLook."""
        evidence, arms = self._weigh(self._counted_look)
        id = id_for(evidence)
        return self._frozen(id) or replace(evidence, id=id), arms

    def sign(self, shown_id: str, by: str, reason: str) -> GateResult:
        """Signs the evidence that was shown under this id, or nothing."""
        by = plain_name(by, "Your name")
        frozen = self._frozen(shown_id)
        try:
            evidence = frozen or self._weigh(self._counted_look)[0]
        except UncountedLook:
            raise InputError(_CHANGED) from None
        if not frozen and id_for(evidence) != shown_id:
            raise InputError(_CHANGED)
        if evidence.decision != "ship" and not reason.strip():
            raise InputError(f'The gate said "{evidence.decision}". To override that, say why.')
        if not frozen:
            freeze(self.space, evidence)
        return approve(shown_id, by=by, reason=reason, workspace=self.space)

    def _frozen(self, id: str) -> GateResult | None:
        return next((gate for gate in approvals(workspace=self.space).gates if gate.id == id), None)

    def _counted_look(self, name: str, rows: Iterable[str]) -> int:
        if number := counted_look(self.space, f"gate {name}", rows):
            return number
        raise UncountedLook("These conversations are new, or have changed. Press Compare to see the verdict.")

    def _weigh(self, look_of: Callable[[str, Iterable[str]], int]) -> tuple[GateResult, Arms]:
        if self.baseline == self.candidate:
            raise InputError("Pick two different versions.")
        return weigh(
            self.space,
            (),
            self.picking,
            look_of,
            baseline=self.baseline,
            candidate=self.candidate,
            metric=self.metrics,
            margin=self.margin,
            better=self.better,
            corrected_by="people" if self.is_corrected else None,
        )
