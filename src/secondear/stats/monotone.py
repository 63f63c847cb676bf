"""A rising map from one scale to another."""

import numpy as np

from secondear.stats.arrays import Floats

_TILT = 0.001


def rising_curve(
    x: Floats, y: Floats, weights: Floats, x_ends: tuple[float, float], y_ends: tuple[float, float]
) -> tuple[Floats, Floats]:
    """The knots of a centred isotonic regression (Oron and Flournoy, 2017).

    It joins the centres of the steps of an isotonic fit. With a slight tilt it never lies flat, so it
    keeps the order of any two scores.
    """
    from scipy.optimize import isotonic_regression  # slow to import

    levels, level = np.unique(x, return_inverse=True)
    mass = np.bincount(level, weights)
    fit = isotonic_regression(np.bincount(level, weights * y) / mass, weights=mass)
    starts = fit.blocks[:-1]
    centres = np.add.reduceat(levels * mass, starts) / fit.weights
    knots = np.unique(np.round([*x_ends, *centres], 9))
    heights = np.interp(knots, centres, fit.x[starts])
    return knots, (1 - _TILT) * heights + _TILT * np.interp(knots, x_ends, y_ends)
