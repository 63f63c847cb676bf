"""Which names deserve a column, where nearly every row brings names of its own."""

from collections import Counter

_MOST_COLUMNS = 300
_COMMON_SHARE = 0.01
_FEWEST_ROWS = 10


def column_names(rows_by_name: Counter[str], rows: int) -> list[str]:
    """Returns the names in their order. If there are very many, it leaves out the rare ones.

    Those are ids, and a column for each would make a table grow with the square of its rows.
    """
    if len(rows_by_name) <= _MOST_COLUMNS:
        return list(rows_by_name)
    commonest = {name for name, count in rows_by_name.most_common(_MOST_COLUMNS) if count >= _FEWEST_ROWS}
    least = min(rows, max(2, _COMMON_SHARE * rows))
    return [name for name, count in rows_by_name.items() if name in commonest or count >= least]
