"""A mean from a few ratings and many predictions: PPI++, Angelopoulos, Duchi and Zrnic, arXiv:2311.01453."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondear.records.estimate import Estimate
from secondear.stats.arrays import Floats
from secondear.stats.intervals import t_quantile

LEAST_RATINGS = 3


@dataclass(frozen=True, kw_only=True)
class RatedSample:
    """A sample of items that people rated, out of all the items that have a prediction."""

    ratings: Floats
    predictions: Floats  # of the rated items
    probabilities: Floats  # with which each was drawn; only their ratios matter
    all_predictions: Floats  # the rated items' included
    ends: tuple[float, float]  # of the people's scale
    is_rate: bool = False

    def best_slope(self, same_scale: bool) -> float:
        """How much to lean on the predictions. It is the paper's lambda, over the share that is not rated."""
        rated = len(self.ratings)
        total = len(self.all_predictions)
        if rated == total or not np.ptp(self.all_predictions):
            return 0.0
        covariance = self._weights @ (self._centred(self.ratings) * self._centred(self.predictions))
        most = total / (total - rated) if same_scale else np.inf
        return float(np.clip(covariance / self.all_predictions.var(ddof=1), 0, most))

    def mean(self, slope: float) -> Estimate:
        """Estimates the people's mean over all items. With a slope of 0, it uses the ratings alone."""
        residuals = self.ratings - slope * self.predictions
        value = float(np.clip(slope * self.all_predictions.mean() + self._weights @ residuals, *self.ends))
        reach = float(t_quantile(self._effective_n - 1 - bool(slope)) * np.sqrt(self.variance(slope)))
        # Near 0 or 1 a rate's error is lopsided, so there the pseudo-ratings also pull one end inwards.
        pull = (sum(self.ends) - 2 * value) / (self._effective_n + 2) if self.is_rate else 0.0
        low, high = np.clip([value - reach + min(0, pull), value + reach + max(0, pull)], *self.ends).tolist()
        method = f"{'PPI++, ' if slope else ''}t interval with a pseudo-rating at each end"
        return Estimate(value=value, low=low, high=high, n=len(self.ratings), method=method)

    def variance(self, slope: float, rated: int | None = None) -> float:
        """Returns the variance of the mean, as it is or as it would be with `rated` items rated."""
        n = len(self.ratings)
        total = len(self.all_predictions)
        rated = rated or n
        residuals = self._centred(self.ratings - slope * self.predictions)
        # A few skewed ratings often hold no rare one, and then look too alike. So one rating at each end
        # of the scale, with the prediction at its mean, counts towards the spread.
        extremes = float(((np.array(self.ends) - self._weights @ self.ratings) ** 2).sum())
        noise = n * rated * float(self._weights**2 @ residuals**2) + extremes * n / self._effective_n
        # What the predictions explain is known only as well as all the predicted items tell it.
        explained = float(self._weights @ (self._centred(self.ratings) ** 2 - residuals**2))
        return noise / (rated + 1) / rated + max(0.0, explained) / total

    def rated_for(self, slope: float, reach: float) -> int | None:
        """How many rated items would narrow the interval to this half-width; None if all would not."""
        sizes = np.unique(np.geomspace(len(self.ratings), len(self.all_predictions), 500).round().astype(int))
        enough = (n for n in sizes.tolist() if t_quantile(n - 2) ** 2 * self.variance(slope, n) <= reach**2)
        return next(enough, None)

    def strangeness(self) -> float:
        """By how many standard errors the rated items' predictions differ from those of all items."""
        difference = abs(float(self._weights @ self.predictions - self.all_predictions.mean()))
        spread = float(self.all_predictions.std())
        return difference * np.sqrt(self._effective_n).item() / spread if spread else 0.0

    @cached_property
    def _weights(self) -> Floats:
        weights: Floats = 1 / self.probabilities / (1 / self.probabilities).sum()
        return weights

    @property
    def _effective_n(self) -> float:
        return float(1 / (self._weights**2).sum())

    def _centred(self, values: Floats) -> Floats:
        return values - float(self._weights @ values)
