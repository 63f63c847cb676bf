"""The looks that have been taken at each question."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "looks",
        sa.Column("question", text, primary_key=True),
        sa.Column("digest", text, primary_key=True),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("sketch", sa.JSON, nullable=False),
    )
