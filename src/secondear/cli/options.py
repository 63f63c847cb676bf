"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import secondear
from secondear.cli.output import confirm_at_terminal

if TYPE_CHECKING:
    from secondear import TableOptions

Workspace = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where state lives. Default: SECONDEAR_WORKSPACE, else ./.secondear."),
]
Readmit = Annotated[bool, Option("--readmit", help="Also read conversations that were forgotten earlier.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document instead of text.")]
Where = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUE", help="Only conversations that meet this; also !=, <, >. Repeatable."),
]
Since = Annotated[str | None, Option(metavar="WHEN", help="Only those that started since a date, or 7d ago.")]
Until = Annotated[str | None, Option(metavar="WHEN", help="Only those that started up to and on this date.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="For anything random.")]
Page = Annotated[Path | None, Option("--out", metavar="FILE.html", help="Write one self-contained page.")]
Cluster = Annotated[
    str | None,
    Option(metavar="ATTRIBUTE", help="Items that share this, such as a user, are not independent."),
]
Resamples = Annotated[int | None, Option(metavar="N", help="For the intervals. Default: up to 10,000.")]

Calls = Annotated[
    list[str] | None,
    Argument(metavar="[SOURCE]...", help="Files, folders or URLs. With none, what the workspace holds."),
]
Runs = Annotated[
    list[str] | None,
    Argument(
        metavar="[SOURCE]...", help="Conversations, or tables with a row for each. With none, the workspace."
    ),
]
AgentChannel = Annotated[
    Literal["auto", "left", "right"] | None,
    Option(help="The agent's side, unless a call says otherwise. Default: auto, which works it out."),
]
Roles = Annotated[
    list[str] | None,
    Option("--role", metavar="NAME=ROLE", help="Who a transcript's speaker is, as in AI=caller. Repeatable."),
]
Presentation = Annotated[
    Literal["timeline", "mix", "agent", "stereo"],
    Option(
        help="What a model hears: the mix with a speaker timeline, the mix alone, the agent alone, or the "
        "caller on the left and the agent on the right."
    ),
]
Rules = Annotated[
    Path | None, Option(metavar="FILE", help="Rules to check. Default: the workspace's rubrics/rules.toml.")
]
Mask = Annotated[
    list[str] | None,
    Option(
        metavar="PATTERN",
        help="Mask this before it is stored: all, card_number, email, phone_number, or a pattern.",
    ),
]
Concurrency = Annotated[int | None, Option(metavar="N", help="Requests to a model at once. Default: 8.")]
Timeout = Annotated[float | None, Option(metavar="SECONDS", help="For one reply. Default: 120.")]
TranscribeModel = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="A Whisper size, hub name or folder, or openai:MODEL for a server. Default: small.",
    ),
]
MaxCost = Annotated[float | None, Option(metavar="USD", help="Never spend more than this.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask before sending data to a provider.")]


def including(**groups: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Adds each group's parameters to a command, which gets the group's result under the given name."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def with_groups(**given: Any) -> Any:
            parts = {
                name: {key: given.pop(key) for key in signature(group).parameters}
                for name, group in groups.items()
            }
            return command(**given, **{name: groups[name](**part) for name, part in parts.items()})

        parameters = [
            parameter for name, parameter in signature(command).parameters.items() if name not in groups
        ]
        parameters += [
            parameter for group in groups.values() for parameter in signature(group).parameters.values()
        ]
        vars(with_groups)["__signature__"] = Signature(
            [p.replace(kind=Parameter.KEYWORD_ONLY) for p in parameters]
        )
        with_groups.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_groups

    return decorate


def selection(
    where: Where = None, since: Since = None, until: Until = None, workspace: Workspace = None
) -> dict[str, Any]:
    return {"where": where or (), "since": since, "until": until, "workspace": workspace}


def paying(concurrency: Concurrency = None, max_cost: MaxCost = None, yes: Yes = False) -> dict[str, Any]:
    return {"concurrency": concurrency, "max_cost": max_cost, "confirm": None if yes else confirm_at_terminal}


def table_options(
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="A sheet's text encoding, if in doubt.")
    ] = None,
    delimiter: Annotated[str | None, Option(metavar="CHAR", help="A sheet's delimiter, if in doubt.")] = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="A sheet's decimal mark, if in doubt.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="Which sheet of a workbook to read.")] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, Option(help="How to read a date like 01/02/2026.")
    ] = None,
) -> "TableOptions":
    return secondear.TableOptions(
        encoding=encoding, delimiter=delimiter, decimal=decimal, sheet=sheet, date_order=date_order
    )
