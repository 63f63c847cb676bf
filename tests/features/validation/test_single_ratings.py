from pathlib import Path

import numpy as np
import pytest

import secondear


@pytest.mark.parametrize(("is_reversed", "verdict"), [(False, "trusted"), (True, "inconclusive")])
def test_a_judge_that_fails_where_only_one_person_rated_is_not_trusted(is_reversed, verdict):
    random = np.random.default_rng(0)
    lines = ["item,rater,kind,score"]
    for item, quality in enumerate(random.integers(1, 6, 300)):
        is_single = item % 3 == 0
        for rater in ("a",) if is_single else ("a", "b"):
            lines.append(f"{item},{rater},human,{np.clip(quality + random.choice([-1, 0, 0, 0, 1]), 1, 5)}")
        lines.append(f"{item},j,judge,{6 - quality if is_single and is_reversed else quality}")
    Path("ratings.csv").write_text("\n".join(lines))
    assert secondear.validate("ratings.csv").results[0].verdict == verdict
