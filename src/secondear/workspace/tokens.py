"""Making, checking and revoking the server's tokens."""

import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import get_args

from secondear.records.errors import InputError
from secondear.records.result import Result
from secondear.records.token import Token, TokenRole, secret_hash
from secondear.store import tokens as stored
from secondear.workspace.arguments import plain_name
from secondear.workspace.workspace import PathLike, Workspace

_FIRST_PAGES = {"admin": "/", "viewer": "/", "rater": "/rate"}


@dataclass(frozen=True, kw_only=True)
class NewToken(Result):
    """The secret is not stored, so it cannot be shown again."""

    id: str
    role: TokenRole
    name: str
    secret: str = field(repr=False)  # or a notebook would be saved with it
    link: str | None = field(repr=False)


def create_token(role: TokenRole, name: str, *, workspace: PathLike | None = None) -> NewToken:
    """An admin may do everything, a viewer only looks, a rater rates what is assigned, intake adds calls."""
    if role not in get_args(TokenRole):
        raise InputError(f'"{role}" is not a role; use admin, viewer, rater, intake or metrics')
    space = Workspace(workspace)
    secret = secrets.token_urlsafe(32)
    token = Token(
        id=secrets.token_hex(4), role=role, name=plain_name(name, "The name"), created_at=datetime.now(UTC)
    )
    with space.database.writing() as db:
        stored.add(db, token, secret_hash(secret))
    link = None
    if role in _FIRST_PAGES:
        link = f"{space.settings.server.public_url}{_FIRST_PAGES[role]}?token={secret}"
    return NewToken(id=token.id, role=role, name=token.name, secret=secret, link=link)


def tokens(*, workspace: PathLike | None = None) -> list[Token]:
    with Workspace(workspace).database.reading() as db:
        return stored.every(db)


def revoke_token(id_or_name: str, *, workspace: PathLike | None = None) -> list[Token]:
    """The tokens that this ended. It takes effect on the next request."""
    with Workspace(workspace).database.writing() as db:
        revoked = [
            token
            for token in stored.every(db)
            if id_or_name in (token.id, token.name) and not token.revoked_at
        ]
        for token in revoked:
            stored.revoke(db, token.id)
    if not revoked:
        raise InputError(
            f'No valid token has the id or name "{id_or_name}"; "secondear token list" shows them.'
        )
    return revoked


def holder_of(space: Workspace, secret: str) -> Token | None:
    with space.database.reading() as db:
        return stored.valid(db, secret_hash(secret))
