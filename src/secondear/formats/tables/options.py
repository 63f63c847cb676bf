"""What a user can tell the reader."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """Settles what a file leaves ambiguous. Messages name these as flags, such as --date-order."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
