"""Simulated conversations."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "trials",
        sa.Column(
            "conversation", sa.Text, sa.ForeignKey("conversations.key", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("agent", sa.Text, nullable=False, index=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("place", sa.Text, nullable=False),
        sa.Column("finished", sa.Boolean, nullable=False),
    )
