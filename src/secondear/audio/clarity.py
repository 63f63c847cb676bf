"""The clarity score: DNSMOS's rating of some speech, lowered by the defects that the screens found in it.

The score is a logistic curve from 1 to 5. `scripts/fit_clarity.py` fits its weights to Distill-MOS's ratings.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean

from secondear.audio.spans import Span, overlap_s
from secondear.records.score import SIGNAL_DEFECTS, Moment

WEIGHTS_FILE = Path(__file__).with_name("clarity_weights.json")


@dataclass(frozen=True, kw_only=True)
class Damage:
    """What one kind of defect did to the speech."""

    share: float  # of the speech, from 0 to 1
    severity: float  # the mean over that share
    worst: Moment


@dataclass(frozen=True, kw_only=True)
class Weights:
    intercept: float
    dnsmos: float
    # What each kind of defect costs when it covers all the speech: for being there, and at full severity.
    presence: Mapping[str, float]
    severity: Mapping[str, float]


@cache
def fitted_weights() -> Weights:
    return Weights(**json.loads(WEIGHTS_FILE.read_bytes()))


def damage_to(speech: Sequence[Span], moments: Sequence[Moment]) -> dict[str, Damage]:
    """Each kind of signal defect among the moments that lies on the speech."""
    speech_s = sum(end_s - start_s for start_s, end_s in speech)
    damage = {}
    for kind in SIGNAL_DEFECTS:
        defects = [m for m in moments if m.kind == kind and overlap_s(speech, *m.span_s) > 0]
        if defects:
            affected_s = [overlap_s(speech, *defect.span_s) for defect in defects]
            damage[kind] = Damage(
                share=min(1.0, sum(affected_s) / speech_s),
                severity=fmean([defect.severity for defect in defects], affected_s),
                worst=max(defects, key=lambda defect: defect.severity),
            )
    return damage


def clarity(dnsmos: float, damage: Mapping[str, Damage], weights: Weights) -> float:
    logit = weights.intercept + weights.dnsmos * dnsmos
    for kind, defect in damage.items():
        # The square root gives a brief defect more than its share of the time, as listeners do.
        logit -= math.sqrt(defect.share) * (weights.presence[kind] + weights.severity[kind] * defect.severity)
    return 1 + 4 / (1 + math.exp(-logit))
