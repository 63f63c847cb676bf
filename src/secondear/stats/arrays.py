"""The array types of the statistics, and sums over groups of rows."""

from typing import TypeAlias

import numpy as np
import scipy  # it imports scipy.sparse on first use
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indexes: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

# Means that are equal on paper must tie in a ranking, whatever the order of the additions.
TIE_DECIMALS = 9
TIE = 10.0**-TIE_DECIMALS


def summing(
    into: Indexes, rows: Indexes, shape: tuple[int, int], factors: Floats | None = None
) -> "scipy.sparse.csr_array":
    """The matrix that adds each of `rows`, times its factor, to the row `into`."""
    return scipy.sparse.csr_array(
        (np.ones(len(rows)) if factors is None else factors, (into, rows)), shape=shape
    )


def grouping(groups: Indexes, count: int) -> "scipy.sparse.csr_array":
    """The matrix that adds up the rows of each group."""
    return summing(groups, np.arange(len(groups)), (count, len(groups)))


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Divides, and gives NaN where there is nothing to divide by."""
    quotient: Floats = top / np.where(bottom > 0, bottom, np.nan)
    return quotient


def codes(values: NDArray[np.generic]) -> Indexes:
    """Each value's place among the distinct values."""
    return np.unique(values, return_inverse=True)[1]
