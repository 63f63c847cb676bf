"""A judge's averages, corrected by people's ratings."""

from collections.abc import Sequence
from functools import partial
from typing import Unpack

from secondear.features.validation.analysis.corrected import EstimateResult, corrected_means, drawn_at_random
from secondear.features.validation.rating_sources import RatingOptions, load, scales_only
from secondear.records.errors import InputError
from secondear.workspace import PathLike
from secondear.workspace.arguments import as_list


def estimate(
    *sources: PathLike | Sequence[PathLike],
    by: Sequence[str] | str = (),
    precision: float | None = None,
    **options: Unpack[RatingOptions],
) -> EstimateResult:
    """What people would say on average of all the judged items, from the few that they rated.

    `precision` is the half-width of the interval to plan more ratings for.
    """
    if precision is not None and not 0 < precision < float("inf"):
        raise InputError("--precision must be above 0: the half-width that you want, such as 0.1")
    rated = load(sources, as_list(by), with_unrated=True, **options)
    why = "which have no average to correct. For a corrected share, ask about one of them as pass or fail."
    rated = scales_only(rated, why)
    results = list(corrected_means(rated.questions, rated.ratings, as_list(by), precision))
    if not results:
        raise InputError('No score is a judge\'s. Name one with --judge NAME, or score with "secondear run".')
    return EstimateResult(
        results=sorted(results, key=lambda r: (r.judge, r.dimension)),
        warnings=rated.notes,
        rows=rated.categories.added_to(
            rated.ledger.of_estimate(partial(drawn_at_random, rated.ratings)), are_used=False
        ),
    )
