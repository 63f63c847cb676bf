"""PostgreSQL gets what SQLite has: order by code point, 64-bit numbers, a search index, a fixed ledger."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_TABLES = """
    alerts aliases assessments assignments calibrations cohorts conversations ears event_kinds events jobs
    listings replies recipes round_items run_members samples sources spans streams tokens trials verdicts
    watched
"""


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        return
    inspector = sa.inspect(op.get_bind())
    for table in _TABLES.split():
        for column in inspector.get_columns(table):
            if isinstance(column["type"], sa.Text):
                op.alter_column(table, column["name"], type_=sa.Text(collation="C"))
    for table in ("assessments", "listings", "readings", "replies"):
        op.alter_column(table, "number", type_=sa.BigInteger)
        op.execute(f"ALTER SEQUENCE {table}_number_seq AS bigint")
    op.alter_column("words", "rowid", type_=sa.BigInteger)
    # Stored, because a search for a common word reads every row, and would parse each text again.
    op.execute(
        "ALTER TABLE words ADD terms tsvector GENERATED ALWAYS AS (strip(to_tsvector('simple', text))) STORED"
    )
    op.execute("CREATE INDEX words_found ON words USING gin (terms)")
    op.execute(
        "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql "
        "AS 'BEGIN RAISE EXCEPTION ''append only''; END'"
    )
    op.execute(
        "CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ledger "
        "EXECUTE FUNCTION refuse_change()"
    )
