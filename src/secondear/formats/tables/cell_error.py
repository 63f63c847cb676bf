"""The error for a cell that cannot be read. It has its own file, so that using it imports no polars."""


class CellError(Exception):
    """A value cannot be read. The table adds the place."""

    def __init__(self, value: str, problem: str) -> None:
        super().__init__(problem)
        self.value = value
