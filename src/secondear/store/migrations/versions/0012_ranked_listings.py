"""Each listing's rank and alarms. A workspace fills them in when it is opened."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_SORTED_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("listings", sa.Column("rank_key", sa.Float))
    op.add_column("listings", sa.Column("alarms", _SORTED_TEXT))
    op.create_index("ix_listings_ranked", "listings", ["rank_key", "number", "origin"])
    op.create_index("ix_listings_alarms", "listings", ["alarms", "origin"])
