import pytest

from secondear.pipeline.looks import look_number
from secondear.stats.looks import alpha_at
from secondear.workspace import Workspace


def rows(count, start=0):
    return [f"row {n}" for n in range(start, start + count)]


def test_only_data_that_has_grown_is_another_look(either_database):
    space = Workspace()
    assert [look_number(space, "q", rows(n), True) for n in (10, 3000, 3001, 3000, 10)] == [1, 2, 3, 2, 1]
    assert look_number(space, "q", reversed(rows(3001)), True) == 3
    assert look_number(space, "q", rows(5000, start=50), True) == 1
    assert look_number(space, "another", rows(5000), True) == 1
    assert [look_number(space, "alike", ["x"] * n, True) for n in (0, 2, 3)] == [1, 1, 2]


def test_a_look_that_is_not_recorded_writes_nothing():
    space = Workspace()
    assert look_number(space, "q", rows(5), False) == 1 and not space.has_database
    look_number(space, "q", rows(10), True)
    assert [look_number(space, "q", rows(n), False) for n in (20, 30)] == [2, 2]


def test_all_later_looks_together_spend_what_the_first_does():
    assert alpha_at(1, 0.05) == 0.05
    assert sum(alpha_at(look, 0.05) for look in range(2, 10_000)) == pytest.approx(0.05, rel=0.001)
