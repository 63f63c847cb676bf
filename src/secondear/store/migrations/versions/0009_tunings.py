"""What each tuned rubric was tuned on."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_SORTED_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "tunings",
        sa.Column("id", _SORTED_TEXT, primary_key=True),
        sa.Column("content", sa.JSON, nullable=False),
    )
