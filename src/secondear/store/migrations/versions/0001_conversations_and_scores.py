"""Conversations, their assessments, and runs."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, DateTime, Float, ForeignKey, Integer, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "conversations",
        Column("key", Text, primary_key=True),
        Column("id", Text, nullable=False, index=True),
        Column("source", Text, nullable=False),
        Column("agent", Text),
        Column("started_at", DateTime, index=True),
        Column("user", Text),
        Column("language", Text),
        Column("origin", Text, nullable=False),
        Column("parent", Text),
        Column("audio_hash", Text, index=True),
        Column("turns_hash", Text),
        Column("attributes", JSON, nullable=False),
        Column("content", JSON, nullable=False),
        Column("added_at", DateTime, nullable=False),
    )
    op.create_table(
        "sources",
        Column("fingerprint", Text, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("metrics", JSON, nullable=False),
    )
    op.create_table(
        "assessments",
        Column("number", Integer, primary_key=True),
        Column("conversation", Text, ForeignKey("conversations.key", ondelete="CASCADE"), nullable=False),
        Column("source", Text, ForeignKey("sources.fingerprint"), nullable=False, index=True),
        Column("input_hash", Text, nullable=False),
        Column("repeat", Integer, nullable=False),
        Column("current", Boolean, nullable=False),
        Column("details", JSON, nullable=False),
        Column("made_at", DateTime, nullable=False),
    )
    op.create_index("ix_assessments_conversation", "assessments", ["conversation", "source"])
    op.create_table(
        "scores",
        Column("assessment", Integer, ForeignKey("assessments.number", ondelete="CASCADE"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("metric", Text, nullable=False),
        Column("part", Text),
        Column("status", Text, nullable=False),
        Column("value", Float),
        Column("reason", Text, nullable=False),
    )
    op.create_table(
        "moments",
        Column("assessment", Integer, ForeignKey("assessments.number", ondelete="CASCADE"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("score", Integer),
        Column("kind", Text, nullable=False),
        Column("role", Text),
        Column("start_s", Float),
        Column("end_s", Float),
        Column("turn", Integer),
        Column("severity", Float, nullable=False),
        Column("measurements", JSON),
    )
    op.create_table(
        "runs",
        Column("number", Integer, primary_key=True),
        Column("started_at", DateTime, nullable=False),
    )
    op.create_table(
        "run_members",
        Column("run", Integer, ForeignKey("runs.number", ondelete="CASCADE"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column(
            "conversation",
            Text,
            ForeignKey("conversations.key", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
    )
