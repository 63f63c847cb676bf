"""Tokens. Only the hash of a secret is stored."""

from datetime import UTC, datetime

from sqlalchemy import Connection, insert, select, update

from secondear.records.token import Token
from secondear.store.schema import tokens

_PUBLIC = select(*(column for column in tokens.c if column.name != "hash"))


def add(db: Connection, token: Token, hash: str) -> None:
    db.execute(insert(tokens).values(**vars(token), hash=hash))


def valid(db: Connection, hash: str) -> Token | None:
    row = db.execute(_PUBLIC.where(tokens.c.hash == hash, tokens.c.revoked_at.is_(None))).first()
    return Token(**row._asdict()) if row else None


def every(db: Connection) -> list[Token]:
    return [Token(**row._asdict()) for row in db.execute(_PUBLIC.order_by(tokens.c.created_at))]


def revoke(db: Connection, id: str) -> None:
    db.execute(
        update(tokens)
        .where(tokens.c.id == id, tokens.c.revoked_at.is_(None))
        .values(revoked_at=datetime.now(UTC))
    )
