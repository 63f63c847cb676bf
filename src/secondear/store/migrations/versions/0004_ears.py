"""The defects that each judge is shown to hear."""

from alembic import op
from sqlalchemy import JSON, Column, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "ears", Column("fingerprint", Text, primary_key=True), Column("content", JSON, nullable=False)
    )
