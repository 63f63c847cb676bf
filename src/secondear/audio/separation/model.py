"""How well each of a call's voices explains a frame, learned from a sample of that call alone.

No frame is judged by a model that has learned from it, or a wrong label would confirm itself.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from secondear.audio.separation.frames import Frames, Labels
from secondear.audio.spectrum import spread
from secondear.audio.stream import Samples
from secondear.audio.voice_features import LEVEL, PITCH

_PIECE_FRAMES = 25
_PIECE_PAUSE_S = 0.15
_CONTEXT_FRAMES = 2
_PITCH_AND_LEVEL_WEIGHT = 1.5
_NEARBY_S = 0.6
_REPLAY_DISTANCE = 35
_REPLAY_REACH_FRAMES = 12
_ROWS_AT_ONCE = 512
_NEAREST_SHARE = 0.06
_FOLDS = 5
_FOLD_S = 1.5
_RIDGE = 0.2
_LINEAR_WEIGHT = 0.2
_NEIGHBOUR_WEIGHT = 3.0
_WORST_FRAME_COST = 1.5
FAR = 1e4  # the distance to a piece that may not be used


@dataclass(frozen=True)
class Points:
    """Frames as vectors, with the distance from each to the nearest frame of every piece of the sample."""

    times_s: NDArray[np.float64]
    vectors: Samples
    distances: Samples


class VoiceSpace:
    """A sample of a call, cut into pieces of about half a second that each likely hold one voice."""

    def __init__(self, sample: Frames) -> None:
        self.sample = sample
        self.piece_starts = _piece_starts(sample)
        self.piece_lengths = np.diff(self.piece_starts, append=len(sample))
        self.piece_of_frame = np.repeat(np.arange(len(self.piece_starts)), self.piece_lengths)
        self._mean = sample.features.mean(axis=0)
        self._projection = self._whitening()
        self._vectors = self._vectors_of(sample)
        self.points = self.locate(sample)

    def piece_sums(self, values: Samples) -> Samples:
        return np.add.reduceat(values, self.piece_starts)

    def locate(self, frames: Frames) -> Points:
        vectors = self._vectors_of(frames)
        # Neighbouring vectors share frames, so every second one is enough to compare with.
        is_reference = (np.arange(len(self.sample)) - self.piece_starts[self.piece_of_frame]) % 2 == 0
        references = self._vectors[is_reference]
        reference_norms = np.square(references).sum(axis=1)
        starts = np.flatnonzero(np.diff(self.piece_of_frame[is_reference], prepend=-1))
        distances = np.concatenate(
            [
                np.minimum.reduceat(reference_norms - 2 * rows @ references.T, starts, axis=1)
                for rows in np.array_split(vectors, 1 + len(vectors) // _ROWS_AT_ONCE)
            ]
        )
        distances = np.maximum(distances + np.square(vectors).sum(axis=1, keepdims=True), 1)
        # A prompt that is played twice matches itself, which says nothing about the voice.
        is_replay = spread(distances < _REPLAY_DISTANCE, _REPLAY_REACH_FRAMES)
        distances[is_replay] = FAR
        starts_s = self.sample.times_s[self.piece_starts]
        ends_s = self.sample.times_s[self.piece_starts + self.piece_lengths - 1]
        times_s = frames.times_s[:, None]
        distances[(times_s > starts_s - _NEARBY_S) & (times_s < ends_s + _NEARBY_S)] = FAR
        return Points(frames.times_s, vectors, distances)

    def costs(self, points: Points, piece_voices: Labels) -> Samples:
        """For each point and voice, how much worse that voice fits than the best one.

        Voices are numbered from 0. Pieces labelled -1 are not learned from.
        """
        costs = _LINEAR_WEIGHT * self._linear_costs(points, piece_voices)
        costs += _NEIGHBOUR_WEIGHT * self.neighbour_costs(points, piece_voices)
        capped: Samples = np.minimum(costs - costs.min(axis=1, keepdims=True), _WORST_FRAME_COST)
        return capped

    def neighbour_costs(self, points: Points, piece_voices: Labels) -> Samples:
        """The log distance to each voice's most similar sounds, so a vowel is compared with its like."""
        columns = []
        for voice in range(piece_voices.max() + 1):
            distances = np.sort(points.distances[:, piece_voices == voice], axis=1)
            # A share, and not a count, so that the voice that says more has no advantage.
            nearest = max(1, round(_NEAREST_SHARE * distances.shape[1]))
            columns.append(np.log(distances[:, :nearest]).mean(axis=1))
        return np.column_stack(columns)

    def _linear_costs(self, points: Points, piece_voices: Labels) -> Samples:
        """Linear discriminant analysis, which picks up what a voice or its line does to every sound."""
        voices = piece_voices[self.piece_of_frame]
        count = piece_voices.max() + 1
        members = (voices[:, None] == np.arange(count)).astype(np.float32)
        vectors = self._vectors
        overall_means = members.T @ vectors / members.sum(axis=0)[:, None]
        residuals = (vectors - overall_means[voices])[voices >= 0]
        covariance = residuals.T @ residuals / len(residuals)
        precision = np.linalg.inv(covariance + _RIDGE * np.eye(len(covariance), dtype=np.float32))
        sample_folds = self.sample.times_s // _FOLD_S % _FOLDS
        point_folds = points.times_s // _FOLD_S % _FOLDS
        costs = np.zeros((len(points.vectors), count), np.float32)
        for fold in range(_FOLDS):
            learned = np.where((sample_folds != fold)[:, None], members, 0)
            means = (learned.T @ vectors + overall_means) / (learned.sum(axis=0)[:, None] + 1)
            weights = means @ precision
            judged = point_folds == fold
            costs[judged] = (weights * means).sum(axis=1) / 2 - points.vectors[judged] @ weights.T
        return costs

    def _whitening(self) -> Samples:
        """Shrinks what varies within a piece, which is the words, and so brings out the voices."""
        scale = self.sample.features.std(axis=0) + 1e-3
        scaled = (self.sample.features - self._mean) / scale
        piece_means = self.piece_sums(scaled) / self.piece_lengths[:, None]
        variances, axes = np.linalg.eigh(np.cov((scaled - piece_means[self.piece_of_frame]).T))
        projection: Samples = ((axes / np.sqrt(variances + 0.1)) @ axes.T / scale[:, None]).astype(np.float32)
        projection[:, [PITCH, LEVEL]] *= _PITCH_AND_LEVEL_WEIGHT
        return projection

    def _vectors_of(self, frames: Frames) -> Samples:
        """Each frame with one before and one after it, unless a pause lies between."""
        whitened = (frames.features - self._mean) @ self._projection
        stretches = np.cumsum(frames.pauses_s > _PIECE_PAUSE_S)
        rows = np.arange(len(frames))
        before = np.maximum(rows - _CONTEXT_FRAMES, np.searchsorted(stretches, stretches))
        after = np.minimum(rows + _CONTEXT_FRAMES, np.searchsorted(stretches, stretches, "right") - 1)
        return np.hstack([whitened[before], whitened, whitened[after]])


def _piece_starts(sample: Frames) -> Labels:
    edges = [*np.flatnonzero(sample.pauses_s > _PIECE_PAUSE_S), len(sample)]
    return np.concatenate(
        [
            np.linspace(
                start, end, max(1, round((end - start) / _PIECE_FRAMES)), endpoint=False, dtype=np.intp
            )
            for start, end in pairwise(edges)
        ]
    )
