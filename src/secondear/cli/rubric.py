"""`secondear rubric`."""

from typing import Annotated

from typer import Argument

import secondear


def rubric(
    name: Annotated[
        str, Argument(metavar="NAME|FILE", help="voice, task, satisfaction, perceived_error, or a file.")
    ],
) -> None:
    """Check a rubric and print it, as a start for your own."""
    print(secondear.rubric(name), end="")
