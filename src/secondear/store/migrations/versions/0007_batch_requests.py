"""The requests that wait in a provider's batch."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_SORTED_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    conversation = sa.ForeignKey("conversations.key", ondelete="CASCADE")
    op.create_table(
        "batch_requests",
        sa.Column("conversation", _SORTED_TEXT, conversation, primary_key=True),
        sa.Column("judge", _SORTED_TEXT, primary_key=True),
        sa.Column("request", _SORTED_TEXT, primary_key=True),
        sa.Column("label", _SORTED_TEXT, nullable=False),
        sa.Column("batch", _SORTED_TEXT),
    )
