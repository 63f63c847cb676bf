"""People's ratings from a column that is blank where nobody rated."""

import numpy as np
import polars as pl

from secondear.features.gate.analysis.arms import Arms
from secondear.features.gate.analysis.corrected import SIDES, PeopleRatings
from secondear.pipeline.rows import numbered
from secondear.records.call_outcome import EVALUATIONS
from secondear.records.errors import InputError
from secondear.records.score import Metric
from secondear.records.selection import Condition
from secondear.stats.arrays import Floats, Mask
from secondear.stats.ppi_difference import selection_z

OPTION = "--corrected-by"
_UNLIKE_RANDOM = 3.3  # standard errors, which one random sample in a thousand exceeds
_FLAGS = ("flagged", "needs_review")
_TRUTHS = ["true", "yes", "y", "1", "1.0", "x", "flagged"]
_LONGEST_SCALE = 10


def column_ratings(arms: Arms, metric: Metric, column: str) -> PeopleRatings:
    """Reads the ratings. Raises InputError if they are plainly not a random sample of each side."""
    frame = arms.data.frame
    if column in (metric.name, metric.name.partition("=")[0]):
        raise InputError(
            f'{OPTION}: "{column}" holds the judged scores. Name the column of people\'s ratings.'
        )
    values = _values(frame[column], metric)
    is_rated = ~np.isnan(values)
    scores = frame[metric.name].to_numpy()
    units = numbered(arms.data.units("task", "user", "id"))
    is_flagged = _flagged(frame)
    chances = np.zeros(frame.height)
    for place, side in enumerate(SIDES):
        on_side = arms.is_candidate.to_numpy() == bool(place)
        unflagged = on_side & ~is_flagged
        if (on_side & is_rated).any() and unflagged.any() and not (unflagged & is_rated).any():
            raise InputError(f"{OPTION}: only flagged rows of the {side} are rated. Rate a random sample.")
        # Flagged rows are often rated more than the others, so each kind stands only for its own.
        for kind in (on_side & is_flagged, on_side & ~is_flagged):
            if not kind.any():
                continue
            chances[kind] = is_rated[kind].mean()
            scored = kind & np.isfinite(scores)
            if selection_z(scores[scored], is_rated[scored], units[scored]) > _UNLIKE_RANDOM:
                raise InputError(
                    f"{OPTION}: the rated rows of the {side} are not a random sample. Their {metric.name} "
                    f"averages {scores[scored & is_rated].mean():.3g}, against "
                    f"{scores[scored & ~is_rated].mean():.3g} in the unrated rows, which is beyond chance. "
                    "Draw the rows to rate at random, and leave the others blank."
                )
    ends = _ends(values[is_rated], scores[np.isfinite(scores)])
    return PeopleRatings(
        source=column, values=values, chances=chances, counts=is_rated.astype(np.intp), ends=ends
    )


def _values(column: pl.Series, metric: Metric) -> Floats:
    if column.dtype == pl.Float64:
        values = np.where(np.isfinite(column.to_numpy()), column.to_numpy(), np.nan)
        if "=" in metric.name and ((values < 0) | (values > 1)).any():
            raise InputError(f'{OPTION}: "{column.name}" must hold categories, or 1 and 0 for {metric.name}.')
        return values
    texts = [(text or "").strip().lower() for text in column.cast(pl.String)]
    if "=" in metric.name and _holds_categories(set(texts), Condition.parse(metric.name).value):
        return np.array([category_value(metric.name, text) if text else np.nan for text in texts])
    if odd := sorted(set(texts) - {"", *EVALUATIONS}):
        example = next((text for text in odd if not text.replace(".", "").isdigit()), odd[0])
        raise InputError(
            f'{OPTION}: "{column.name}" holds "{example[:40]}". Give numbers throughout, or pass and fail, '
            "and leave it blank where nobody rated."
        )
    return np.array([float(EVALUATIONS[text]) if text else np.nan for text in texts])


def _holds_categories(texts: set[str], counted: str) -> bool:
    """Tells categories from yes and no. "failed" could be either, and is a category if the rate counts it."""
    return counted in texts or not texts <= {"", *EVALUATIONS}


def category_value(metric: str, answer: str) -> float:
    """Returns 1 or 0 for a rate such as outcome=failed. A call that reached nobody has no outcome."""
    condition = Condition.parse(metric)
    if answer == "no_person_reached" and condition.value != answer:
        return np.nan
    return float(condition.holds({condition.key: answer}))


def _flagged(frame: pl.DataFrame) -> Mask:
    is_flagged = np.zeros(frame.height, bool)
    for name in _FLAGS:
        if name in frame:
            marks = frame[name].cast(pl.String).str.to_lowercase()
            is_flagged |= marks.is_in(_TRUTHS).fill_null(False).to_numpy()
    return is_flagged


def _ends(ratings: Floats, scores: Floats) -> tuple[float, float]:
    """Infers the people's scale. The judge may show an end of it that no rating has reached."""
    seen = ratings if len(ratings) else scores
    if ((seen >= 0) & (seen <= 1)).all():
        return 0, 1
    if len(scores) and 1 < scores.max() <= _LONGEST_SCALE:
        seen = np.concatenate([seen, scores])
    return float(min(seen.min(), seen.max() - 1)), float(seen.max())
