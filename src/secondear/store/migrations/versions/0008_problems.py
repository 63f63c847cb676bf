"""Problems, their members, and the replies of the model that named them."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_SORTED_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "problems",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("content", _SORTED_TEXT, nullable=False),
    )
    op.create_table(
        "problem_members",
        sa.Column(
            "conversation",
            _SORTED_TEXT,
            sa.ForeignKey("conversations.key", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("problem", _SORTED_TEXT, index=True),
        sa.Column("turn", sa.Integer),
        sa.Column("start_s", sa.Float),
        sa.Column("quote", _SORTED_TEXT, nullable=False),
        sa.Column("shown_to_model", sa.Boolean, nullable=False),
    )
    op.create_table(
        "problem_replies",
        sa.Column("request", _SORTED_TEXT, primary_key=True),
        sa.Column("text", _SORTED_TEXT, nullable=False),
    )
