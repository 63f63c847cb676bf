"""`secondear serve` and `secondear token`."""

from typing import Annotated, Literal

from typer import Argument, Option, Typer

import secondear
from secondear.cli import options
from secondear.cli.output import note, show, show_json

token = Typer(no_args_is_help=True, help="Make, list and revoke the server's tokens.")


def serve(
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8765,
    host: Annotated[str, Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    public_url: Annotated[
        str | None, Option(metavar="URL", help="Where people reach it, behind a proxy.")
    ] = None,
    workers: Annotated[
        int, Option(min=0, max=256, metavar="N", help="Processes that score live traffic.")
    ] = 1,
    workspace: options.Workspace = None,
) -> None:
    """Open the workspace in a browser, and take live traffic: review, rate, analyse, monitor."""
    from secondear.web.server import serve

    serve(
        host,
        port,
        public_url,
        workers,
        workspace,
        lambda link: print(f"Open {link}\nCtrl-C stops the server.", flush=True),
    )


@token.command()
def create(
    name: Annotated[str, Argument(help="Whose it is. A rater's must be their name in the rounds.")],
    role: Annotated[Literal["admin", "viewer", "rater", "intake", "metrics"], Option(help="What it opens.")],
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Make a token. It is shown only once."""
    new_token = secondear.create_token(role, name, workspace=workspace)
    if as_json:
        show_json(vars(new_token))
    else:
        print(new_token.secret)
        note(new_token.link or "Send it as a bearer token.")


@token.command("list")
def list_tokens(workspace: options.Workspace = None, as_json: options.Json = False) -> None:
    """List the tokens, without their secrets."""
    from secondear.render.terminal import table, text

    tokens = secondear.tokens(workspace=workspace)
    if as_json:
        show_json({"tokens": tokens})
        return
    rows = table("Id", "Role", "Name", "Made", "")
    for entry in tokens:
        state = "revoked" if entry.revoked_at else ""
        rows.add_row(entry.id, entry.role, text(entry.name), f"{entry.created_at:%Y-%m-%d}", state)
    show([rows])


@token.command()
def revoke(id_or_name: str, workspace: options.Workspace = None, as_json: options.Json = False) -> None:
    """End a token, or all of one name, at once."""
    ended = secondear.revoke_token(id_or_name, workspace=workspace)
    if as_json:
        show_json({"revoked": ended})
    else:
        print(f"Revoked {', '.join(entry.id for entry in ended)}.")
