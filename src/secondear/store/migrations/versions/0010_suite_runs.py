"""The runs of test suites, task by task and trial by trial."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_SORTED_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "suite_runs",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("suite", _SORTED_TEXT, nullable=False),
        sa.Column("agent", _SORTED_TEXT, nullable=False),
        sa.Column("by_voice", sa.Boolean, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("fail_under", sa.Float, nullable=False),
    )
    op.create_table(
        "suite_tasks",
        sa.Column(
            "run", sa.Integer, sa.ForeignKey("suite_runs.number", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("task", _SORTED_TEXT, nullable=False),
        sa.Column("status", _SORTED_TEXT, nullable=False),
        sa.Column("content", sa.JSON, nullable=False),
    )
    op.create_table(
        "suite_trials",
        sa.Column(
            "conversation",
            _SORTED_TEXT,
            sa.ForeignKey("conversations.key", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column(
            "run",
            sa.Integer,
            sa.ForeignKey("suite_runs.number", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("task", _SORTED_TEXT, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("content", _SORTED_TEXT, nullable=False),
    )
