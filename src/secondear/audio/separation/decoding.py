"""The likeliest sequence of voices, given how badly each voice fits each moment."""

import numpy as np
from numpy.typing import NDArray

from secondear.audio.separation.frames import Labels
from secondear.audio.stream import Samples

# A change of voice is unlikely in mid-word, and about as likely as not after a long pause.
_PAUSES_S = (0.0, 0.1, 0.3, 0.8)
_CHANGE_COSTS = (16.0, 11.0, 5.0, 1.0)


def likeliest_voices(costs: Samples, pauses_s: NDArray[np.float64]) -> Labels:
    """The Viterbi path. `costs` has a column for each voice, and `pauses_s` the silence before each row."""
    change_costs = np.interp(pauses_s, _PAUSES_S, _CHANGE_COSTS).tolist()
    totals = [0.0] * costs.shape[1]
    history = []
    for row, change_cost in zip(costs.tolist(), change_costs, strict=True):
        history.append(totals)
        by_changing = min(totals) + change_cost
        totals = [min(total, by_changing) + cost for total, cost in zip(totals, row, strict=True)]
    voice = totals.index(min(totals))
    path = []
    for totals, change_cost in zip(reversed(history), reversed(change_costs), strict=True):
        path.append(voice)
        if min(totals) + change_cost < totals[voice]:
            voice = totals.index(min(totals))
    return np.array(path[::-1], np.intp)
