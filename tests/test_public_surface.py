from tests.public_surface import RECORD, current_surface


def test_nothing_that_was_released_is_gone():
    assert sorted(set(RECORD.read_text().splitlines()) - current_surface()) == []
