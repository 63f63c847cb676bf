"""Thresholds that keep a stated loss, as in Bates et al. (2021), "Distribution-free, risk-controlling
prediction sets": each step answers more by itself, and the last whose upper bound holds is taken."""

from dataclasses import dataclass

import numpy as np

from secondear.records.estimate import Estimate
from secondear.records.labels import Thresholds
from secondear.stats import intervals
from secondear.stats.arrays import Floats, Indexes, Mask

_STEPS = 200
_AIM = 0.9  # of what is allowed, since the final judge is not quite any fold's
_LEAST_PATTERN_HITS = 10
_LEAST_PATTERN_PRECISION = 0.8


@dataclass(frozen=True, kw_only=True)
class Cases:
    """Conversations that the small judge did not learn from."""

    chance: Floats  # of being flagged, by the small judge
    pattern_hit: Mask
    flagged: Mask  # by the large judge
    groups: Indexes

    def share(self, hits: Mask, among: Mask | None = None) -> Estimate:
        among = np.ones_like(hits) if among is None else among
        return intervals.clustered_share(hits[among], self.groups[among], unit="user")

    def answers(self, thresholds: Thresholds) -> tuple[Mask, Mask]:
        """What a cascade flags, and what it asks the large judge."""
        by_pattern, by_small = stages(thresholds, self.chance, self.pattern_hit)
        asked = ~(by_pattern | by_small)
        return np.where(asked, self.flagged, by_pattern | (self.chance > 0.5)), asked

    def keeps(self, said: Mask, max_loss: float, max_missed: float) -> bool:
        """Whether the upper bounds on disagreeing, and on missing a flag, are within these limits."""
        lost = self.share(said != self.flagged).high
        missed = self.share(~said, self.flagged).high
        return lost is not None and missed is not None and lost <= max_loss and missed <= max_missed


def stages(thresholds: Thresholds, chance: Floats, pattern_hit: Mask) -> tuple[Mask, Mask]:
    """Which the patterns answer, and which of the rest the small judge does."""
    by_pattern = pattern_hit & thresholds.uses_patterns
    return by_pattern, ~by_pattern & (np.minimum(chance, 1 - chance) <= thresholds.most_doubt)


def thresholds_for(cases: Cases, max_loss: float, max_missed: float) -> Thresholds:
    hits = cases.flagged[cases.pattern_hit]
    is_precise = len(hits) >= _LEAST_PATTERN_HITS and hits.mean() >= _LEAST_PATTERN_PRECISION
    chosen = Thresholds(uses_patterns=bool(is_precise))
    if not cases.keeps(cases.answers(chosen)[0], max_loss / 2, max_missed):
        chosen = Thresholds()
    for doubt in np.quantile(np.minimum(cases.chance, 1 - cases.chance), np.linspace(0, 1, _STEPS + 1)):
        wider = Thresholds(uses_patterns=chosen.uses_patterns, most_doubt=float(doubt))
        if not cases.keeps(cases.answers(wider)[0], _AIM * max_loss, _AIM * max_missed):
            break
        chosen = wider
    return chosen
