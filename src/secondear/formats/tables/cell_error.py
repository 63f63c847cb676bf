"""The error for one cell."""


class CellError(Exception):
    """A value cannot be read. The table adds the place."""

    def __init__(self, value: str, problem: str) -> None:
        super().__init__(problem)
        self.value = value
