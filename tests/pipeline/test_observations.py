from datetime import UTC
from math import isnan, nan

import polars as pl

from secondear.records.observations import Observations
from secondear.records.selection import Selection

SCORES = Observations(frame=pl.DataFrame({"tone": [5.0, 2.0, nan, None]}))


def test_a_judges_missing_answer_is_neither_a_hit_nor_a_miss_in_a_rate():
    high, low, unanswered, unasked = SCORES.with_rates(["tone>=4"], "--metric").frame["tone>=4"]
    assert (high, low, unasked) == (1, 0, None)
    assert isnan(unanswered)


def test_a_judges_missing_answer_meets_no_condition():
    for condition in ("tone>=4", "tone!=2"):
        selection = Selection.parse(condition, None, None, UTC)
        assert SCORES.matches(selection).to_list() == [True, False, None, None]
