"""Verdicts, calibrations, and how each model judge was made."""

from alembic import op
from sqlalchemy import JSON, Column, DateTime, Integer, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "verdicts",
        Column("number", Integer, primary_key=True),
        Column("fingerprint", Text, nullable=False),
        Column("dimension", Text, nullable=False),
        Column("content", JSON, nullable=False),
        Column("made_at", DateTime, nullable=False),
    )
    op.create_table(
        "calibrations",
        Column("base_fingerprint", Text, primary_key=True),
        Column("content", JSON, nullable=False),
    )
    op.create_table(
        "recipes",
        Column("fingerprint", Text, primary_key=True),
        Column("content", JSON, nullable=False),
        Column("used_at", DateTime, nullable=False),
    )
