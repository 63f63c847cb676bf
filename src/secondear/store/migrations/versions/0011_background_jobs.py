"""Long work that was started from a page, and the hashes of forgotten conversations."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_SORTED_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "background_jobs",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("state", _SORTED_TEXT, nullable=False),
        sa.Column("content", _SORTED_TEXT, nullable=False),
    )
    op.create_table(
        "forgotten",
        sa.Column("hash", _SORTED_TEXT, primary_key=True),
        sa.Column("conversation", _SORTED_TEXT, nullable=False),
        sa.Column("forgotten_at", sa.DateTime, nullable=False),
    )
