"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "audits",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("content", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_table(
        "calibrations",
        sa.Column("base_fingerprint", sa.Text, nullable=False),
        sa.Column("content", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("base_fingerprint"),
    )
    op.create_table(
        "cohorts",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("content", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "conversations",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("started_at", sa.DateTime),
        sa.Column("user", sa.Text),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("audio_hash", sa.Text),
        sa.Column("content", sa.Text, nullable=False),
        sa.Column("added_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("ix_conversations_audio_hash", "conversations", ["audio_hash"])
    op.create_index("ix_conversations_id", "conversations", ["id"])
    op.create_index("ix_conversations_started_at", "conversations", ["started_at"])
    op.create_index("ix_conversations_user", "conversations", ["user"])
    op.create_table(
        "ears",
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("content", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("fingerprint"),
    )
    op.create_table(
        "event_kinds",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("complete_until", sa.DateTime),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "events",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime),
        sa.Column("conversation", sa.Text),
        sa.Column("user", sa.Text),
        sa.Column("value", sa.Float),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("ix_events_conversation", "events", ["conversation"])
    op.create_index("ix_events_user", "events", ["user"])
    op.create_table(
        "ledger",
        sa.Column("number", sa.Integer, autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("content", sa.Text, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_table(
        "recipes",
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("content", sa.JSON, nullable=False),
        sa.Column("used_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("fingerprint"),
    )
    op.create_table(
        "rounds",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("content", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_table(
        "runs",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_table(
        "sources",
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("metrics", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("fingerprint"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("revoked_at", sa.DateTime),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("hash"),
    )
    op.create_table(
        "verdicts",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("dimension", sa.Text, nullable=False),
        sa.Column("content", sa.JSON, nullable=False),
        sa.Column("made_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_table(
        "assessments",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("input_hash", sa.Text, nullable=False),
        sa.Column("repeat", sa.Integer, nullable=False),
        sa.Column("current", sa.Boolean, nullable=False),
        sa.Column("findings", sa.Text, nullable=False),
        sa.Column("made_at", sa.DateTime, nullable=False),
        sa.ForeignKeyConstraint(["conversation"], ["conversations.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["source"],
            ["sources.fingerprint"],
        ),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index("ix_assessments_conversation", "assessments", ["conversation", "source"])
    op.create_index("ix_assessments_source", "assessments", ["source"])
    op.create_table(
        "listings",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("started_at", sa.DateTime),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("severity", sa.Float, nullable=False),
        sa.Column("texts", sa.JSON, nullable=False),
        sa.Column("numbers", sa.JSON, nullable=False),
        sa.Column("scores", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(["conversation"], ["conversations.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("conversation"),
    )
    op.create_index("ix_listings_newest", "listings", ["at", "origin"])
    op.create_index("ix_listings_worst", "listings", ["severity", "at", "origin"])
    op.create_table(
        "replies",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("judge", sa.Text, nullable=False),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("raw", sa.Text, nullable=False),
        sa.Column("finish", sa.Text),
        sa.Column("served_model", sa.Text),
        sa.Column("input_tokens", sa.Integer, nullable=False),
        sa.Column("audio_tokens", sa.Integer, nullable=False),
        sa.Column("output_tokens", sa.Integer, nullable=False),
        sa.Column("cost_usd", sa.Float),
        sa.Column("received_at", sa.DateTime, nullable=False),
        sa.ForeignKeyConstraint(["conversation"], ["conversations.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index("ix_replies_conversation", "replies", ["conversation"])
    op.create_table(
        "round_items",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("round", sa.Integer, nullable=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("content", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(["conversation"], ["conversations.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["round"],
            ["rounds.number"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_round_items_conversation", "round_items", ["conversation"])
    op.create_index("ix_round_items_round", "round_items", ["round"])
    op.create_table(
        "run_members",
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["conversation"], ["conversations.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["run"], ["runs.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run", "position"),
    )
    op.create_index("ix_run_members_conversation", "run_members", ["conversation"])
    op.create_table(
        "samples",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("probability", sa.Float, nullable=False),
        sa.ForeignKeyConstraint(["conversation"], ["conversations.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("name", "conversation"),
    )
    op.create_index("ix_samples_conversation", "samples", ["conversation"])
    op.create_table(
        "assignments",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("round", sa.Integer, nullable=False),
        sa.Column("item", sa.Text, nullable=False),
        sa.Column("rater", sa.Text, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("done", sa.Boolean, nullable=False),
        sa.Column("response", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(["item"], ["round_items.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["round"],
            ["rounds.number"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_assignments_item", "assignments", ["item"])
    op.create_index("ix_assignments_rater", "assignments", ["rater"])
    op.create_index("ix_assignments_round", "assignments", ["round"])
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            "CREATE VIRTUAL TABLE words USING fts5(text, tokenize = 'unicode61 remove_diacritics 2', "
            "columnsize = 0)"
        )
        op.execute(
            "CREATE TRIGGER unlist AFTER DELETE ON listings BEGIN DELETE FROM words WHERE rowid = "
            "old.number; END"
        )
        for change in ("UPDATE", "DELETE"):
            op.execute(
                f"CREATE TRIGGER no_{change} BEFORE {change} ON ledger BEGIN SELECT RAISE(ABORT, 'append "
                "only'); END"
            )
    else:
        number = sa.ForeignKey("listings.number", ondelete="CASCADE")
        op.create_table(
            "words", sa.Column("rowid", sa.Integer, number, primary_key=True), sa.Column("text", sa.Text)
        )
