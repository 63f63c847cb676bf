"""Models' replies, and samples of conversations."""

from alembic import op
from sqlalchemy import Column, DateTime, Float, ForeignKey, Integer, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "replies",
        Column("number", Integer, primary_key=True),
        Column(
            "conversation",
            Text,
            ForeignKey("conversations.key", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        Column("judge", Text, nullable=False),
        Column("request", Text, nullable=False),
        Column("text", Text, nullable=False),
        Column("raw", Text, nullable=False),
        Column("finish", Text),
        Column("served_model", Text),
        Column("input_tokens", Integer, nullable=False),
        Column("audio_tokens", Integer, nullable=False),
        Column("output_tokens", Integer, nullable=False),
        Column("cost_usd", Float),
        Column("received_at", DateTime, nullable=False),
    )
    op.create_table(
        "samples",
        Column("name", Text, primary_key=True),
        Column(
            "conversation",
            Text,
            ForeignKey("conversations.key", ondelete="CASCADE"),
            primary_key=True,
            index=True,
        ),
        Column("probability", Float, nullable=False),
    )
