"""The replies that an interrupted simulation or a judge's look-ups have paid for."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_SORTED_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("replies", sa.Column("tool_calls", sa.JSON))
    op.create_table(
        "trial_replies",
        sa.Column("conversation", _SORTED_TEXT, primary_key=True),
        sa.Column("request", _SORTED_TEXT, primary_key=True),
        sa.Column("content", _SORTED_TEXT, nullable=False),
    )
