"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

Workspace = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where state lives. Default: SECONDEAR_WORKSPACE, else ./.secondear."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON document instead of text.")]
Where = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUE", help="Only conversations that meet this; also !=, <, >. Repeatable."),
]
Since = Annotated[str | None, Option(metavar="WHEN", help="Only those that started since a date, or 7d ago.")]
Until = Annotated[str | None, Option(metavar="WHEN", help="Only those that started up to and on this date.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="For anything random.")]

Concurrency = Annotated[int | None, Option(metavar="N", help="Requests to a model at once. Default: 8.")]
MaxCost = Annotated[float | None, Option(metavar="USD", help="Never spend more than this.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask before sending data to a provider.")]

Encoding = Annotated[str | None, Option(metavar="NAME", help="A sheet's text encoding, if it is in doubt.")]
Delimiter = Annotated[str | None, Option(metavar="CHAR", help="A sheet's delimiter, if it is in doubt.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="A sheet's decimal mark, if it is in doubt.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="Which sheet of a workbook to read.")]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, Option(help="How to read a date like 01/02/2026.")]
