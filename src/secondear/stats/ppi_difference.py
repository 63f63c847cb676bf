"""The difference between two sides' means by people, each estimated by PPI++ from its own ratings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondear.records.estimate import Estimate
from secondear.stats.arrays import Floats, Indexes, Mask
from secondear.stats.intervals import t_quantile
from secondear.stats.ppi import RatedSample


@dataclass(frozen=True, kw_only=True)
class RatedSide:
    """All the rows of one side. Each array has an entry for each row."""

    predictions: Floats
    ratings: Floats  # NaN where nobody rated
    chances: Floats  # of being rated
    weights: Floats  # in the side's mean; they sum to 1
    units: Indexes  # rows of one task or caller share a number, across the sides too
    ends: tuple[float, float]  # of the people's scale
    uses_predictions: bool = True  # not where they were fitted to these ratings

    @cached_property
    def is_rated(self) -> Mask:
        return ~np.isnan(self.ratings)

    @property
    def rated(self) -> int:
        return int(self.is_rated.sum())

    @cached_property
    def effective_n(self) -> float:
        """How many independent ratings of equal weight these are worth, at the least."""
        if not self.rated:
            return 0.0
        return float(1 / np.square(np.bincount(self.units, self._rating_weights)).sum())

    @cached_property
    def mean(self) -> float:
        value = self._slope * self.weights @ self.predictions + self._rating_weights @ self._residuals
        return float(np.clip(value, *self.ends))

    @cached_property
    def influence(self) -> Floats:
        """Each row's part in the error of the mean."""
        centred = self.predictions - self.weights @ self.predictions
        return self._slope * self.weights * centred + self._rating_errors

    def padding(self, rated: int) -> float:
        """The variance that a pseudo-rating at each end adds, since a few ratings may hold no rare one."""
        n = min(self.effective_n * rated / self.rated, self._unit_count)
        return float(np.square(np.array(self.ends) - self.mean).sum() / n**2)

    def variance_saved(self, rated: int) -> float:
        """By how much the variance would fall if this many rows were rated in all."""
        return float(np.square(self._rating_errors).sum() * (1 - self.rated / rated))

    @cached_property
    def _unit_count(self) -> int:
        return len(np.unique(self.units))

    @cached_property
    def _rating_weights(self) -> Floats:
        weights = np.zeros(len(self.weights))
        weights[self.is_rated] = self.weights[self.is_rated] / self.chances[self.is_rated]
        normalised: Floats = weights / weights.sum()
        return normalised

    @cached_property
    def _slope(self) -> float:
        if not self.uses_predictions:
            return 0.0
        sample = RatedSample(
            ratings=self.ratings[self.is_rated],
            predictions=self.predictions[self.is_rated],
            probabilities=1 / self._rating_weights[self.is_rated],
            all_predictions=self.predictions,
            ends=self.ends,
        )
        return sample.best_slope(same_scale=False)

    @cached_property
    def _residuals(self) -> Floats:
        return np.where(self.is_rated, self.ratings - self._slope * self.predictions, 0.0)

    @cached_property
    def _rating_errors(self) -> Floats:
        centred = self._residuals - self._rating_weights @ self._residuals
        # A mean and a slope were fitted to these same ratings.
        errors: Floats = self._rating_weights * centred * np.sqrt(self.rated / (self.rated - 2))
        return errors


@dataclass(frozen=True, kw_only=True)
class CorrectedDifference:
    """The new side minus the old. Errors are summed within each unit, which pairs the shared tasks."""

    old: RatedSide
    new: RatedSide
    is_rate: bool
    is_paired: bool

    def estimate(self, alpha: float, more: tuple[int, int] = (0, 0)) -> Estimate:
        """Returns the difference as it is, or as it would be with `more` ratings on each side."""
        variance = self._variance
        sizes = []
        pulls = []
        for side, extra in zip((self.old, self.new), more, strict=True):
            rated = side.rated + extra
            variance = max(0.0, variance - side.variance_saved(rated))
            sizes.append(side.effective_n * rated / side.rated)
            # Near 0 or 1 a rate's error is lopsided, so the pseudo-ratings also pull it inwards.
            pulls.append((1 - 2 * side.mean) / (sizes[-1] + 2) if self.is_rate else 0.0)
        variance += self.old.padding(self.old.rated + more[0]) + self.new.padding(self.new.rated + more[1])
        if self.is_paired:  # a pseudo-task that differs each way, as a few tasks may hold none that broke
            variance += 2 * ((self.old.ends[1] - self.old.ends[0]) / (self._unit_count + 2)) ** 2
        reach = float(t_quantile(min(sizes) - 2, alpha) * np.sqrt(variance))
        value = self.new.mean - self.old.mean
        pull = pulls[1] - pulls[0]
        return Estimate(
            value=value,
            low=value - reach + min(0, pull),
            high=value + reach + max(0, pull),
            n=self.old.rated + self.new.rated,
            method=f"PPI++ on each side, {'paired by task' if self.is_paired else 'unpaired'}",
        )

    @cached_property
    def _unit_count(self) -> int:
        return len(np.union1d(self.old.units, self.new.units))

    @cached_property
    def _variance(self) -> float:
        units = np.concatenate([self.old.units, self.new.units])
        errors = np.bincount(units, np.concatenate([-self.old.influence, self.new.influence]))
        return float(np.square(errors).sum() * self._unit_count / (self._unit_count - 1))


def selection_z(predictions: Floats, is_rated: Mask, units: Indexes) -> float:
    """Returns by how many standard errors the rated rows' predictions differ from the unrated rows'."""
    if is_rated.all() or not is_rated.any() or not np.ptp(predictions):
        return 0.0
    centred = predictions - predictions.mean()
    share = is_rated.mean()
    terms = (is_rated - share) * centred
    variance = share * (1 - share) * np.square(centred).sum()
    # Whole tasks or callers may have been drawn, and their rows are alike.
    variance += max(0.0, np.square(np.bincount(units, terms)).sum() - np.square(terms).sum())
    continuity = np.abs(centred).max() / 2
    return float(max(0.0, abs(terms.sum()) - continuity) / np.sqrt(variance))
