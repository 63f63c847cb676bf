"""What a transcript's times say about who speaks when."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from secondear.audio.spans import Span, distances_s, joined, overlap_s
from secondear.audio.stream import Samples
from secondear.records.conversation import Role, Turn

SPEAKERS: tuple[Role, Role] = ("agent", "caller")  # in the order of their voices' numbers

_NEAR_ONSET_S = 0.5
_LEAST_SHARE_AT_ONSETS = 0.8
_LEAST_SHARE_COVERED = 0.6
_CERTAIN_BEYOND_S = 0.6


def spoken_spans(turns: Sequence[Turn], speech: Sequence[Span]) -> dict[Role, list[Span]] | None:
    """When each speaker talks. Returns None unless both have times, and those fit the speech."""
    timed = [turn for turn in turns if turn.role in SPEAKERS and turn.text and turn.start_s is not None]
    if not speech or {turn.role for turn in timed} != set(SPEAKERS):
        return None
    starts_s = [turn.start_s or 0.0 for turn in timed]
    next_starts_s = dict(pairwise([*sorted(set(starts_s)), max(speech[-1][1], *starts_s)]))
    spans: dict[Role, list[Span]] = {role: [] for role in SPEAKERS}
    for turn, start_s in zip(timed, starts_s, strict=True):
        end_s = turn.end_s or next_starts_s[start_s]
        spans[turn.role or "agent"] += [(w.start_s, w.end_s) for w in turn.words] or [(start_s, end_s)]
    spans = {role: joined(spans[role], 0.0) for role in SPEAKERS}

    if all(turn.end_s or turn.words for turn in timed):
        either = joined([*spans["agent"], *spans["caller"]], _NEAR_ONSET_S)
        covered_s = sum(overlap_s(either, *span) for span in speech)
        fits = covered_s >= _LEAST_SHARE_COVERED * sum(end_s - start_s for start_s, end_s in speech)
    else:
        # A start alone is often the time at which a line was logged, seconds after it was said.
        onsets = [(start_s, start_s) for start_s, _ in speech]
        at_onsets = distances_s(np.array(starts_s), onsets) <= _NEAR_ONSET_S
        fits = at_onsets.mean() >= _LEAST_SHARE_AT_ONSETS
    return spans if fits else None


def transcript_costs(times_s: NDArray[np.float64], spans: dict[Role, list[Span]]) -> Samples:
    """A column for each speaker: 0 where their turn is the nearest, up to 1 where the other's clearly is."""
    distances = np.column_stack([distances_s(times_s, spans[role]) for role in SPEAKERS])
    excess_s = distances - distances.min(axis=1, keepdims=True)
    costs: Samples = np.minimum(excess_s / _CERTAIN_BEYOND_S, 1).astype(np.float32)
    return costs
