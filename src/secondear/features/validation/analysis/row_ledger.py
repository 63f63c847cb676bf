"""Counts the scores that were read, used and left out, with the reasons."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from secondear.features.validation.analysis.questions import JudgeAnswers, Question
from secondear.records.ratings import REPEATED, Ratings
from secondear.records.row_counts import RowCounts
from secondear.stats.arrays import Indexes, Mask

_ONE_RATING = ("item", "rater", "dimension")
UNJUDGED = "the judge has no score for the item"
UNRATED = "no person rated the item"
UNCOMPARED = "its judge or dimension is not compared"


@dataclass(frozen=True)
class RowLedger:
    """A row that serves any one judge or question counts as used."""

    ratings: Ratings
    questions: Sequence[Question]
    dropped: Sequence[tuple[str, Indexes]]

    def of_validation(self) -> RowCounts:
        return self._counts(*self._comparisons(lambda _: True))

    def of_calibration(self, is_calibrated: Callable[[JudgeAnswers], bool]) -> RowCounts:
        return self._counts(*self._comparisons(is_calibrated))

    def of_estimate(self, drawn_at_random: Callable[[Question, JudgeAnswers], Mask]) -> RowCounts:
        """All of a judge's scores are used, whether or not people rated their items."""
        used = []
        picked = []
        unjudged = []
        for question in self.questions:
            for judged in question.judges:
                used += [judged.rows, self._among(question.rows, drawn_at_random(question, judged))]
                picked.append(("not drawn at random", self._among(question.rows, ~np.isnan(judged.scores))))
            unjudged.append((UNJUDGED, question.rows))
        return self._counts(used, [*picked, *unjudged])

    def _comparisons(
        self, is_used: Callable[[JudgeAnswers], bool]
    ) -> tuple[list[Indexes], list[tuple[str, Indexes]]]:
        """Returns the rows of the items that both sides scored, and reasons for the other rows."""
        used = []
        too_few = []
        alone = []
        for question in self.questions:
            rated = np.zeros(len(self.ratings.ids), bool)
            rated[question.places] = True
            for judged in question.judges:
                both = rated & ~np.isnan(judged.scores) if judged.judge else rated
                rows = self._among(np.r_[question.rows, judged.rows], both)
                if is_used(judged):
                    used.append(rows)
                else:
                    too_few.append(("too few items to calibrate on", rows))
                alone += [(UNJUDGED, question.rows), (UNRATED, judged.rows)]
        return used, [*too_few, *alone]

    def _among(self, rows: Indexes, items: Mask) -> Indexes:
        item_of_row: Indexes = self.ratings.rows["item"].to_numpy()
        return rows[items[item_of_row[rows]]]

    def _counts(self, used: Sequence[Indexes], reasons: Sequence[tuple[str, Indexes]]) -> RowCounts:
        """A row that is not used gets the first reason that names it."""
        is_settled = np.zeros(self.ratings.rows.height, bool)
        for rows in used:
            is_settled[rows] = True
        counts = self.ratings.row_counts.without(self._duplicates(is_settled), REPEATED)
        for reason, rows in (*reasons, *self.dropped):
            counts = counts.without(int((~is_settled[rows]).sum()), reason)
            is_settled[rows] = True
        return counts.without(int((~is_settled).sum()), UNCOMPARED)

    def _duplicates(self, is_used: Mask) -> int:
        """Counts the copies of a rating. Repeats that differ are averaged, and so are all used."""
        ratings = self.ratings.rows.filter(is_used).group_by(_ONE_RATING)
        copies = ratings.agg(copies=pl.len() - 1, are_alike=pl.min("score") == pl.max("score"))
        return int(copies.filter("are_alike")["copies"].sum())
