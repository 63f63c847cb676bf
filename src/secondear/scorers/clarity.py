"""The built-in judge's `audio_clarity`, with the reason for it in plain words."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from secondear.audio.clarity import Damage, clarity, damage_to, fitted_weights
from secondear.audio.dnsmos import rate_speech
from secondear.records.conversation import Role
from secondear.records.score import Moment, Score
from secondear.scorers.scorer import Subject

_DEFECT_WORDS = {
    "clipping": "clipping",
    "resampling": "a sample-rate fault",
    "noise": "noise or another voice",
    "dropout": "dropouts",
    "echo": "echo",
    "truncation": "cut-off words",
    "overdub": "repeated sound",
}


@dataclass(frozen=True, kw_only=True)
class ClarityEvidence:
    """All that the score is made from. The role is None where the voices were not told apart."""

    role: Role | None
    excerpts: tuple[Moment, ...]
    damage: Mapping[str, Damage]

    @property
    def dnsmos(self) -> float:
        return fmean(excerpt.measurements["dnsmos"] for excerpt in self.excerpts)


def evidence_of(subject: Subject) -> ClarityEvidence | None:
    """Rates the agent's speech, or all the speech if it has no roles. Returns None if there is none."""
    scored = subject.scored
    speech = [moment for moment in scored.moments if moment.kind == "speech"]
    role: Role | None = "agent" if any(moment.role for moment in speech) else None
    spans = [moment.span_s for moment in speech if moment.role == role]
    if not spans:
        return None
    is_mixed = scored.layout == "mixed"
    excerpts = tuple(
        Moment(kind="speech", role=role, start_s=start_s, end_s=end_s, measurements={"dnsmos": round(mos, 2)})
        for (start_s, end_s), mos in rate_speech(subject.recording, None if is_mixed else role, spans)
    )
    # In a mix, a defect is heard over the agent's speech whoever caused it.
    audible = [moment for moment in scored.moments if is_mixed or moment.role == role]
    return ClarityEvidence(role=role, excerpts=excerpts, damage=damage_to(spans, audible))


def clarity_score(subject: Subject) -> Score:
    evidence = evidence_of(subject)
    if evidence is None:
        return Score(metric="audio_clarity", status="cannot_tell", reason="The agent was not heard to speak.")
    weights = fitted_weights()
    value = clarity(evidence.dnsmos, evidence.damage, weights)
    undamaged = clarity(evidence.dnsmos, {}, weights)
    worst_first = sorted(
        evidence.damage.items(), key=lambda item: clarity(evidence.dnsmos, dict([item]), weights)
    )
    whose = "The agent's speech" if evidence.role else "The speech"
    reason = f"{whose} earns {undamaged:.2f} for its overall sound (DNSMOS {evidence.dnsmos:.2f})"
    if worst_first:
        causes = ", ".join(
            f"{_DEFECT_WORDS[kind]} in {_percent(damage.share)} of it" for kind, damage in worst_first
        )
        reason += f", and loses {undamaged - value:.2f} for {causes}."
    else:
        reason += ", and the screens found no defect in it."
    return Score(
        metric="audio_clarity",
        value=round(value, 2),
        reason=reason,
        moments=(*(damage.worst for _, damage in worst_first), *evidence.excerpts),
    )


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
