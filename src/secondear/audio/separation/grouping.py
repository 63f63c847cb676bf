"""Sorting the pieces of a call into two voices, and a recorded notice if the call opens with one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from secondear.audio.separation.decoding import likeliest_voices
from secondear.audio.separation.frames import STEP_S, Labels
from secondear.audio.separation.model import FAR, VoiceSpace
from secondear.audio.spans import Mask
from secondear.audio.stream import Samples
from secondear.audio.voice_features import PITCH

NOTICE = 2  # the voices of the two speakers are 0 and 1
UNUSED = -1

_PHRASE_PAUSE_S = 0.35
_MOST_ROUNDS = 5
_FEWEST_PIECES = 3
# Two halves of one voice stay under these, and two voices over them.
_LEAST_SEPARATION = 1.4
_LEAST_BALANCED_SEPARATION = 0.62
_LEAST_MARGIN = 0.18
# A few pieces fall into two groups by chance, so these are added, divided by the number of pieces.
_CHANCE_MARGIN = 3.0
_CHANCE_SEPARATION = 32.0
_NOTICE_LENGTH_S = (1.5, 12.0)
_NOTICE_STRANGENESS = 3.4
_NOTICE_MISFIT = 0.06
_NOTICE_SELF_FIT = 0.22


@dataclass(frozen=True)
class Grouping:
    piece_voices: Labels
    margin: float  # how much nearer a piece lies to its own voice than to the other, in log distance
    separation: float  # the distance between the voices, in standard deviations of their pieces
    smaller_share: float

    @property
    def balanced_separation(self) -> float:
        """A few odd pieces always stand apart from the rest, so a lopsided split counts for less."""
        return self.separation * float(np.sqrt(self.smaller_share * (1 - self.smaller_share)))

    @property
    def is_two_voices(self) -> bool:
        pieces = len(self.piece_voices)
        return (
            self.margin >= _LEAST_MARGIN + _CHANCE_MARGIN / pieces
            and self.separation >= _LEAST_SEPARATION + _CHANCE_SEPARATION / pieces
            and self.balanced_separation >= _LEAST_BALANCED_SEPARATION
        )


def group_voices(space: VoiceSpace) -> Grouping | None:
    """Returns the best split into two voices, or None if every attempt ends with only one."""
    grouping = _best_split(space, np.ones(len(space.piece_starts), bool))
    if grouping is None:
        return None
    is_notice = opening_notice(space, grouping.piece_voices)
    if is_notice.any() and (without_notice := _best_split(space, ~is_notice)):
        without_notice.piece_voices[is_notice] = NOTICE
        return without_notice
    return grouping


def measured(space: VoiceSpace, piece_voices: Labels) -> Grouping | None:
    """How well these labels tell two voices apart. Returns None if one of them has too few pieces."""
    if min(np.count_nonzero(piece_voices == voice) for voice in (0, 1)) < _FEWEST_PIECES:
        return None
    costs = space.neighbour_costs(space.points, piece_voices)
    leanings = space.piece_sums(costs[:, 0] - costs[:, 1]) / space.piece_lengths
    first = leanings[piece_voices == 0]
    second = leanings[piece_voices == 1]
    margin = float(second.mean() - first.mean())
    deviation = np.concatenate([first - first.mean(), second - second.mean()]).std()
    return Grouping(
        piece_voices=piece_voices,
        margin=margin,
        separation=margin / float(deviation + 1e-6),
        smaller_share=min(len(first), len(second)) / (len(first) + len(second)),
    )


def _best_split(space: VoiceSpace, is_used: Mask) -> Grouping | None:
    if np.count_nonzero(is_used) < 2 * _FEWEST_PIECES:
        return None
    groupings = []
    for first_guess in _first_guesses(space, is_used):
        piece_voices = _refined(space, np.where(is_used, first_guess, UNUSED))
        if grouping := measured(space, piece_voices):
            groupings.append(grouping)
    return max(groupings, key=lambda grouping: grouping.balanced_separation, default=None)


def _first_guesses(space: VoiceSpace, is_used: Mask) -> Iterator[Mask]:
    """Spectral clustering of whole phrases, along its two main axes, and a split by pitch."""
    phrase_of_piece = _phrase_of_piece(space)
    members = (phrase_of_piece[:, None] == np.arange(phrase_of_piece[-1] + 1)) & is_used[:, None]
    weights = members / np.sqrt(np.maximum(members.sum(axis=0), 1))
    similarity = weights.T @ _piece_similarity(space) @ weights
    np.fill_diagonal(similarity, 0)
    _, axes = np.linalg.eigh(similarity)
    for axis in axes.T[-2:]:
        yield axis[phrase_of_piece] > 0
    pitches = space.piece_sums(space.sample.features[:, PITCH]) / space.piece_lengths
    yield pitches > pitches[is_used].mean()


def _phrase_of_piece(space: VoiceSpace) -> Labels:
    return np.cumsum(space.sample.pauses_s[space.piece_starts] > _PHRASE_PAUSE_S) - 1


def _piece_similarity(space: VoiceSpace) -> Samples:
    """Corrected for frames that are near everything, and for pieces that everything is near."""
    distances = np.ma.log(np.ma.masked_greater_equal(space.points.distances, FAR))
    nearness = -distances.anom(axis=1) / (distances.std(axis=1, keepdims=True) + 1e-6)
    by_piece = space.piece_sums(nearness.anom(axis=0).filled(0)) / space.piece_lengths[:, None]
    similarity: Samples = (by_piece + by_piece.T).astype(np.float32)
    return similarity


def _refined(space: VoiceSpace, piece_voices: Labels) -> Labels:
    """Learns the voices from the labels and the labels from the voices, until they agree."""
    for _ in range(_MOST_ROUNDS):
        if not ((piece_voices == 0).any() and (piece_voices == 1).any()):
            break
        frame_voices = likeliest_voices(space.costs(space.points, piece_voices), space.sample.pauses_s)
        majority = np.add.reduceat(frame_voices, space.piece_starts) > space.piece_lengths / 2
        relabelled = np.where(piece_voices == UNUSED, UNUSED, majority)
        if (relabelled == piece_voices).all():
            break
        piece_voices = relabelled
    return piece_voices


def opening_notice(space: VoiceSpace, piece_voices: Labels) -> Mask:
    """The pieces of the call's first phrases, if their voice is neither of the two that follow."""
    phrase_of_piece = _phrase_of_piece(space)
    is_notice = np.zeros(len(piece_voices), bool)
    for phrase in range(phrase_of_piece[-1]):
        is_opening = phrase_of_piece <= phrase
        length_s = space.piece_lengths[is_opening].sum() * STEP_S
        if length_s < _NOTICE_LENGTH_S[0]:
            continue
        is_new = is_opening & ~is_notice
        later_voices = np.where(is_opening, UNUSED, piece_voices)
        if length_s > _NOTICE_LENGTH_S[1] or not _is_third_voice(space, is_new, later_voices):
            break
        is_notice = is_opening
    return is_notice


def _is_third_voice(space: VoiceSpace, is_tested: Mask, piece_voices: Labels) -> bool:
    """A greeting is unusual too, so the sounds must also fit neither voice, or best fit each other."""
    if _strangeness(space, is_tested, piece_voices) < _NOTICE_STRANGENESS:
        return False
    costs = space.neighbour_costs(space.points, piece_voices)
    frame_voices = piece_voices[space.piece_of_frame]
    tested_costs = costs[is_tested[space.piece_of_frame]]
    usual_costs = [np.median(costs[frame_voices == voice, voice]) for voice in (0, 1)]
    misfit = (np.median(tested_costs, axis=0) - usual_costs).min()
    own_distances = space.points.distances[np.ix_(is_tested[space.piece_of_frame], is_tested)].min(axis=1)
    self_fit = np.median(tested_costs.min(axis=1) - np.log(own_distances))
    least_misfit = _NOTICE_MISFIT + 2 * _CHANCE_MARGIN / len(piece_voices)
    return bool(misfit > least_misfit or self_fit > _NOTICE_SELF_FIT)


def _strangeness(space: VoiceSpace, is_tested: Mask, piece_voices: Labels) -> float:
    """The Mahalanobis distance of some pieces from the nearer voice, in units of that voice's own runs."""
    means = space.piece_sums(space.sample.features) / space.piece_lengths[:, None]
    count = int(np.count_nonzero(is_tested))
    distances = []
    for voice in (0, 1):
        voice_means = means[piece_voices == voice]
        if len(voice_means) < count + _FEWEST_PIECES:
            return 0.0
        scale = voice_means.std(axis=0) + 1e-3
        scaled = (voice_means - voice_means.mean(axis=0)) / scale
        precision = np.linalg.inv(0.7 * np.cov(scaled.T) + 0.3 * np.eye(scaled.shape[1]))
        runs = np.lib.stride_tricks.sliding_window_view(scaled, count, axis=0).mean(axis=2)
        usual = np.einsum("ij,jk,ik->i", runs, precision, runs).mean()
        tested = (means[is_tested].mean(axis=0) - voice_means.mean(axis=0)) / scale
        distances.append(np.sqrt(tested @ precision @ tested / usual))
    return float(min(distances))
