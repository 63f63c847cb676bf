"""Who may use the server."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from secondear.records.result import Result

TokenRole: TypeAlias = Literal["admin", "rater", "intake", "metrics", "viewer"]
SHORTEST_SAFE_SECRET = 16  # characters


@dataclass(frozen=True, kw_only=True)
class Token(Result):
    id: str
    role: TokenRole
    name: str
    created_at: datetime
    revoked_at: datetime | None = None


def secret_hash(secret: str) -> str:
    """Secrets are long and random, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
