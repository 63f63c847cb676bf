"""Categories that people and judges gave, sorted into the questions that both answered."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from secondear.features.validation.analysis.questions import REWORDED, Pairing
from secondear.features.validation.analysis.row_ledger import UNCOMPARED, UNJUDGED, UNRATED
from secondear.pipeline.rows import numbered
from secondear.records.ratings import REPEATED, Ratings
from secondear.records.row_counts import RowCounts
from secondear.records.selection import field_name
from secondear.stats.arrays import Floats, Indexes, Mask, codes
from secondear.stats.panel import RatingPanel

_CONFLICTING = "one of a rater's conflicting categories"


@dataclass(frozen=True, kw_only=True, eq=False)
class CategoryQuestion:
    """One judge beside the people. Answers are places in `categories`."""

    judge: str | None
    dimension: str
    human_dimension: str
    categories: list[str]
    panel: RatingPanel
    people: list[str]
    places: Indexes  # of the panel's items among all items
    scores: Floats  # the judge's answer on each of the panel's items; NaN for none
    asked: Mask
    reworded: int


class CategoryQuestions:
    def __init__(self, ratings: Ratings, pairing: Pairing) -> None:
        """`ratings` has only rows with a category."""
        self._ratings = ratings
        self.rows = ratings.rows
        # The reason why each row was left out, by its number. It is None if the row is used.
        self._why_left_out: dict[int, str | None] = {}
        rater_and_item = ("item", "rater", "dimension")
        rows = ratings.rows.with_row_index("row")
        rows = self._keep(rows, pl.col("category").n_unique().over(rater_and_item) == 1, _CONFLICTING)
        rows = self._keep(rows, pl.struct(rater_and_item).is_first_distinct(), REPEATED)
        people = {key[0]: part for key, part in rows.filter(is_judge=False).group_by("dimension")}
        judges = rows.filter(is_judge=True).partition_by("rater", "dimension", as_dict=True)
        self.dimensions = set(ratings.rows["dimension"])
        matches = {field_name(name, self.dimensions): other for name, other in pairing.matches.items()}
        wanted = {field_name(name, self.dimensions) for name in pairing.dimensions}
        self.all: list[CategoryQuestion] = []
        self.notes: list[str] = []
        for (judge, dimension), answers in sorted(judges.items()):
            rated = field_name(matches.get(dimension, dimension), people)
            if pairing.judges and judge not in pairing.judges:
                continue
            if wanted and not wanted & {dimension, rated}:
                continue
            if rated not in people:
                self.notes.append(f"Nobody gave categories on {rated}, so {judge} is not compared there.")
                continue
            wording = None if dimension in matches else answers["wording"][0]
            self.all.append(self._question(people[rated], answers, wording))
        if not judges or (pairing.with_unjudged and not pairing.judges):
            unjudged = people.keys() - {question.dimension for question in self.all}
            chosen = sorted(name for name in unjudged if not wanted or name in wanted)
            self.all += [self._question(people[name], rows.clear(), None) for name in chosen]

    def added_to(self, counts: RowCounts, are_used: bool = True) -> RowCounts:
        """Adds these rows to the counts of the scores."""
        height = self._ratings.rows.height
        counts = RowCounts(read=counts.read + height, used=counts.used + height, left_out=counts.left_out)
        if not are_used:
            return counts.without(height, "a category")
        reasons = pl.Series(
            "why", [self._why_left_out.get(row, UNCOMPARED) for row in range(height)], pl.String
        )
        left_out: Mapping[str, int] = dict(reasons.drop_nulls().value_counts().sort("why").rows())
        for reason, count in left_out.items():
            counts = counts.without(count, reason)
        return counts

    def _keep(self, rows: pl.DataFrame, wanted: pl.Expr, reason: str) -> pl.DataFrame:
        for row in rows.filter(~wanted)["row"]:
            self._why_left_out.setdefault(row, reason)
        return rows.filter(wanted)

    def _question(self, rated: pl.DataFrame, judged: pl.DataFrame, wording: str | None) -> CategoryQuestion:
        human_dimension = rated["dimension"][0]
        judge = judged["rater"][0] if judged.height else None
        dimension = judged["dimension"][0] if judged.height else human_dimension
        given = rated.height
        if wording:
            rated = self._keep(rated, pl.col("wording").fill_null(wording) == wording, REWORDED)
        rated = rated.sort("item", "rater")
        judged = self._keep(judged, pl.col("item").is_in(rated["item"].implode()), UNRATED)
        compared = (
            self._keep(rated, pl.col("item").is_in(judged["item"].implode()), UNJUDGED) if judge else rated
        )
        self._why_left_out |= dict.fromkeys([*compared["row"], *judged["row"]], None)
        categories = sorted({*rated["category"], *judged["category"]})
        place_of = {category: place for place, category in enumerate(categories)}
        places = np.unique(rated["item"].to_numpy())
        scores = np.full(len(self._ratings.ids), np.nan)
        scores[judged["item"].to_numpy()] = [place_of[category] for category in judged["category"]]
        people = rated["rater"].unique().sort().to_list()
        asked = self._ratings.asked.get((judge or "", dimension), np.full(len(scores), judge is not None))
        return CategoryQuestion(
            judge=judge,
            dimension=dimension,
            human_dimension=human_dimension,
            categories=categories,
            panel=RatingPanel(
                item=codes(rated["item"].to_numpy()),
                person=numbered(rated["rater"]),
                value=np.array([place_of[category] for category in rated["category"]], float),
                people=len(people),
            ),
            people=people,
            places=places,
            scores=scores[places],
            asked=asked[places],
            reworded=given - rated.height,
        )
