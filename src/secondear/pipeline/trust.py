"""How far a judge's scores in a set of observations may be relied on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from secondear.records.audit import Audit
from secondear.records.observations import Observations
from secondear.records.verdict import Standing, Verdicts


class AuditContext(NamedTuple):
    """What an audit rests on, in the order that `Audit.outdated_by` takes."""

    fingerprints: tuple[str, ...]
    served_models: tuple[str, ...]
    simulators: tuple[str, ...]
    agents: list[tuple[str, ...]]  # each with its family


def audit_context(data: Observations, metric: str) -> AuditContext:
    judged = data.judged[metric]
    frame = data.frame
    names = [name for name in ("agent", "family") if name in frame]
    agents = [tuple(filter(None, row)) for row in frame.select(names).unique().rows()]
    return AuditContext(
        tuple(source.fingerprint for source in judged.sources),
        judged.served_models,
        _values(data, "simulator"),
        list(filter(None, agents)),
    )


def standing_of(verdicts: Verdicts, data: Observations, metric: str) -> Standing:
    """Returns the judge's standing. If the judge changed midway, the least favourable one counts."""
    judged = data.judged[metric]
    languages = _values(data, "language")
    standings = (
        verdicts.standing(source, judged.dimension, languages, judged.served_models)
        for source in judged.sources
    )
    return min(standings, key=lambda standing: standing.name == "trusted")


@dataclass(frozen=True)
class Trust:
    verdicts: Verdicts
    audits: Sequence[Audit]  # the current ones that cover the observations, newest first
    bases: Mapping[str, str] = field(default_factory=dict)  # by a calibrated judge's fingerprint, its base's

    def failed_audit(self, data: Observations, metric: str) -> str | None:
        """Says that this judge failed an audit, if it did. Only a later audit of it clears that."""
        judged = data.judged[metric]
        return self.audit_failure({source.fingerprint for source in judged.sources}, judged.dimension)

    def audit_failure(self, fingerprints: set[str], dimension: str) -> str | None:
        fingerprints = fingerprints | {
            base for calibrated, base in self.bases.items() if calibrated in fingerprints
        }
        for audit in self.audits:
            if audit.failure and audit.fingerprint in fingerprints and audit.dimension == dimension:
                return f"The judge failed its audit of {audit.made_at:%Y-%m-%d}: {audit.failure}."
        return None

    def doubt(self, data: Observations, metric: str, gap: float) -> str | None:
        """Why this judge cannot be relied on for a gap of this size, if so."""
        if not (judged := data.judged.get(metric)):
            return "It is a judge's score, and only a judge in the workspace can be validated."
        if len(judged.sources) > 1:
            return "The judge changed while these were scored; score them all with one."
        if failure := self.failed_audit(data, metric):
            return f"{failure} Gate on the reward, or on a judge that passes the audit."
        standing = standing_of(self.verdicts, data, metric)
        if standing.name == "trusted" and not standing.except_languages:
            return None
        state = (
            f"trusted, but not for {', '.join(standing.except_languages)}."
            if standing.name == "trusted"
            else f"{standing.name.replace('_', ' ')}: {standing.reason}"
        )
        on_dimension = [audit for audit in self.audits if audit.dimension == judged.dimension]
        of_this_judge = [
            audit for audit in on_dimension if audit.fingerprint == judged.sources[0].fingerprint
        ]
        audit = next(iter(of_this_judge or on_dimension), None)
        if not audit:
            return f"The judge is {state}"
        if why := audit.outdated_by(*audit_context(data, metric)):
            return f"The judge is {state} Its audit must be redone, as {why}."
        if audit.resolution is None or abs(gap) < audit.resolution:
            return f"The judge is {state} Its audit does not resolve a gap this small."
        return None


def _values(data: Observations, name: str) -> tuple[str, ...]:
    return tuple(map(str, data.frame[name].drop_nulls().unique().sort())) if name in data.frame else ()
