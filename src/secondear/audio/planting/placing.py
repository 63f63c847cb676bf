"""How much of each defect to plant, and where."""

from collections.abc import Mapping, Sequence

import numpy as np

from secondear.audio.planting.damage import loud_place
from secondear.audio.spans import Span, joined, overlap_s
from secondear.audio.stream import Samples
from secondear.records.conversation import Role
from secondear.records.errors import InputError
from secondear.records.planted import SEVERITIES, DefectRecipe, Severity
from secondear.records.score import Moment

# Mild, moderate and severe.
AMOUNTS: Mapping[str, tuple[float, float, float]] = {
    "clipping": (0.03, 0.12, 0.3),  # the share of samples that are cut
    "dead_air": (3.5, 5, 8),  # seconds
    "noise": (15, 8, 0),  # signal-to-noise ratio, dB
    "truncation": (0.25, 0.5, 0.75),  # the share of an utterance that is lost
    "overdub": (1, 2, 4),  # phonemes
    "resampling": (5500, 4000, 2500),  # the rate passed through, Hz
    "dropout": (0.05, 0.15, 0.3),  # the share of packets that are lost
    "echo": (-15, -9, -3),  # dB
}
_SHORTEST_S = 1.0
_LONGEST_S = 6.0
_UTTERANCE_PAUSE_S = 0.5
_REACTION_S = 1.0


def place(
    lane: Samples,
    rate_hz: int,
    speech: Sequence[Moment],
    role: Role | None,
    defect: str,
    severity: Severity,
    seed: int,
) -> DefectRecipe:
    """Chooses where to plant a defect.

    It prefers a long utterance during which the other speaker is silent.
    """
    random = np.random.default_rng(seed)
    amount = AMOUNTS[defect][SEVERITIES.index(severity)]
    speaker_spans = [moment.span_s for moment in speech if role in (None, moment.role)]
    others = [moment.span_s for moment in speech if role not in (None, moment.role)]
    utterances = [(a, b) for a, b in joined(speaker_spans, _UTTERANCE_PAUSE_S) if b - a >= _SHORTEST_S]
    if not utterances:
        raise InputError(
            f"the {role or 'recording'} has no utterance of {_SHORTEST_S:g} s to plant a defect in"
        )
    lengths_s = np.array([min(b - a, _LONGEST_S) for a, b in utterances])
    alone = np.array([not overlap_s(others, a - _REACTION_S, b) for a, b in utterances])
    chances = lengths_s**3 * np.where(alone, 1, 0.05)
    start_s, end_s = utterances[random.choice(len(utterances), p=chances / chances.sum())]
    if defect == "truncation":
        start_s = _cut_s(lane, rate_hz, (start_s, end_s), amount, random)
        end_s = min(end_s + 0.2, len(lane) / rate_hz)
    elif defect == "dead_air":
        start_s = _pause_s(lane, rate_hz, (start_s, end_s))
        end_s = start_s + amount
    else:
        start_s += random.uniform(0, max(0, end_s - start_s - _LONGEST_S))
        end_s = min(end_s, start_s + _LONGEST_S)
    return DefectRecipe(
        defect=defect,
        severity=severity,
        role=role,
        start_s=round(start_s, 3),
        end_s=round(end_s, 3),
        amount=float(amount),
        seed=seed,
    )


def _cut_s(
    lane: Samples, rate_hz: int, utterance: Span, lost_share: float, random: np.random.Generator
) -> float:
    """Returns a time in the middle of a sound, where a cut loses about that share of the utterance."""
    start_s, end_s = utterance
    from_s = max(start_s + 0.15, end_s - lost_share * (end_s - start_s) - 0.3)
    near = lane[round(from_s * rate_hz) : round(min(end_s, from_s + 0.6) * rate_hz)]
    return from_s + loud_place(near, rate_hz // 25, random) / rate_hz + 0.03


def _pause_s(lane: Samples, rate_hz: int, utterance: Span) -> float:
    """The quietest moment in the middle half of an utterance, so that no word is cut."""
    start_s, end_s = utterance
    from_s = start_s + (end_s - start_s) / 4
    step = rate_hz // 25
    middle = lane[round(from_s * rate_hz) :][: int((end_s - start_s) / 2 * rate_hz) // step * step]
    return from_s + (int(np.square(middle.reshape(-1, step)).sum(axis=1).argmin()) + 0.5) * step / rate_hz
