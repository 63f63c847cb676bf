"""Measures as a small judge's features. A measure that is missing has a weight of its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from secondear.records.labels import LearnedMeasure, Measured
from secondear.records.score import Source
from secondear.records.scored import ScoredConversation
from secondear.stats.arrays import Floats

_LEAST_VALUES = 10
_MOST_KNOTS = 21
_USUAL_SHARE = 0.9


def measured_by(sources: Sequence[Source], scored: ScoredConversation) -> Measured:
    """Returns the values that these sources gave in their present form, by source and metric."""
    fingerprints = {source.fingerprint for source in sources}
    return {
        (assessment.source.name, score.metric): float(score.value)
        for assessment in scored.assessments
        if assessment.source.fingerprint in fingerprints
        for score in assessment.scores
        if score.value is not None
    }


def learnable(rows: Sequence[Measured]) -> list[LearnedMeasure]:
    """Returns the measures that vary among the rows, as yet without weights."""
    from scipy.stats import rankdata  # slow to import, and only training needs it

    measures = []
    for source, metric in sorted({name for row in rows for name in row}):
        values = np.array([row[source, metric] for row in rows if (source, metric) in row])
        if len(values) < _LEAST_VALUES or not np.ptp(values):
            continue
        # Ranks, so that one very long silence cannot outweigh all else.
        ranks = (rankdata(values) - 0.5) / len(values) - 0.5
        knots = np.unique(np.quantile(values, np.linspace(0, 1, _MOST_KNOTS), method="nearest"))
        measures.append(
            LearnedMeasure(
                source=source,
                metric=metric,
                knots=tuple(knots.tolist()),
                ranks=tuple(float(ranks[values == knot][0]) for knot in knots),
                is_usual=len(values) >= _USUAL_SHARE * len(rows),
            )
        )
    return measures


def table_of(measures: Sequence[LearnedMeasure], rows: Sequence[Measured]) -> Floats:
    """Returns two columns for each measure: its centred rank, and whether it is missing."""
    table = np.zeros((len(rows), 2 * len(measures)))
    for place, measure in enumerate(measures):
        values = np.array([row.get((measure.source, measure.metric), np.nan) for row in rows])
        is_missing = np.isnan(values)
        table[~is_missing, 2 * place] = np.interp(values[~is_missing], measure.knots, measure.ranks)
        table[:, 2 * place + 1] = is_missing
    return table


def weighted(measures: Sequence[LearnedMeasure], slopes: Floats) -> tuple[LearnedMeasure, ...]:
    return tuple(
        replace(measure, weight=float(weight), if_missing=float(if_missing))
        for measure, (weight, if_missing) in zip(measures, slopes.reshape(-1, 2), strict=True)
    )


def raw_scores(measures: Sequence[LearnedMeasure], rows: Sequence[Measured]) -> Floats:
    slopes = np.array([(measure.weight, measure.if_missing) for measure in measures]).ravel()
    scores: Floats = table_of(measures, rows) @ slopes
    return scores


def absent(measures: Sequence[LearnedMeasure], row: Measured) -> list[str]:
    """Names the missing measures if too few are left to judge by, and otherwise none.

    Too few is none at all, or under half of those that one source nearly always gave in training.
    """
    missing = [measure for measure in measures if (measure.source, measure.metric) not in row]
    if len(missing) == len(measures):
        return [measure.metric for measure in missing]
    names = []
    for source in dict.fromkeys(measure.source for measure in missing):
        usual = [measure for measure in measures if measure.source == source and measure.is_usual]
        lacking = [measure.metric for measure in usual if measure in missing]
        if 2 * len(lacking) > len(usual):
            names += lacking
    return names
