"""Fits the clarity score's weights to Distill-MOS's ratings of the tuning clips, and writes them.

Run `python -m scripts.fit_clarity` after `python -m benchmarks.rated_clips`, whenever a screen changes.
"""

import json
from dataclasses import asdict

import numpy as np
from scipy.optimize import least_squares

from benchmarks.clarity import rated_clips
from secondear.audio.clarity import WEIGHTS_FILE, Weights, clarity
from secondear.records.score import SIGNAL_DEFECTS

# A defect that the clips seldom show keeps about this cost, and none can raise the score.
_USUAL_COST = 0.6
_PULL_TO_USUAL = 0.5


def weights_of(values: np.ndarray) -> Weights:
    presence, severity = values[2:].reshape(2, -1).tolist()
    return Weights(
        intercept=float(values[0]),
        dnsmos=float(values[1]),
        presence=dict(zip(SIGNAL_DEFECTS, presence, strict=True)),
        severity=dict(zip(SIGNAL_DEFECTS, severity, strict=True)),
    )


def main() -> None:
    clips = [(c.evidence.dnsmos, c.evidence.damage, c.rating) for c in rated_clips("tuning") if c.evidence]

    def errors(values: np.ndarray) -> list[float]:
        weights = weights_of(values)
        misses = [clarity(dnsmos, damage, weights) - rating for dnsmos, damage, rating in clips]
        return [*misses, *(_PULL_TO_USUAL * (values[2:] - _USUAL_COST))]

    cost_count = 2 * len(SIGNAL_DEFECTS)
    start = [-3.0, 1.0] + [_USUAL_COST] * cost_count
    lowest = [-np.inf, 0.0] + [0.1] * cost_count
    fitted = least_squares(errors, start, bounds=(lowest, np.inf)).x.round(3)
    WEIGHTS_FILE.write_text(json.dumps(asdict(weights_of(fitted)), indent=2) + "\n")


if __name__ == "__main__":
    main()
