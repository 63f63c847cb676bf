"""The tables as they are today. A change here needs a migration."""

import json
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    column,
    table,
)

from secondear.records.fingerprint import fingerprint

REVISION = "0012"

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))  # SQLite finds no escaped key
_LONGEST_INDEXED = 500  # characters
_Serial = Integer().with_variant(BigInteger(), "postgresql")  # SQLite's has 64 bits already


def to_json(value: Any) -> str:
    """Encodes a value as JSON. No column holds a bare string, so a string is taken to be JSON already."""
    return value if isinstance(value, str) else _ENCODER.encode(value)


class Findable(TypeDecorator[str]):
    """A copy of a field, to find a row by. PostgreSQL indexes no long text, so there that ends in a hash."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        if value and len(value) > _LONGEST_INDEXED and dialect.name != "sqlite":
            return value[: _LONGEST_INDEXED - 100] + fingerprint(value)
        return value


class Instant(TypeDecorator[datetime]):
    """An aware time, stored as UTC because SQLite keeps no zone."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.astimezone(UTC).replace(tzinfo=None) if value else None

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value else None


metadata = MetaData()

conversations = Table(
    "conversations",
    metadata,
    Column("key", Text, primary_key=True),
    Column("id", Findable, nullable=False, index=True),
    Column("source", Text, nullable=False),
    Column("started_at", Instant, index=True),
    Column("user", Findable, index=True),
    Column("origin", Text, nullable=False),
    Column("audio_hash", Text, index=True),
    Column("content", Text, nullable=False),  # the whole record, as JSON; the other columns find it
    Column("added_at", Instant, nullable=False),
)

sources = Table(
    "sources",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("metrics", JSON, nullable=False),
)

assessments = Table(
    "assessments",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), nullable=False),
    Column("source", ForeignKey("sources.fingerprint"), nullable=False, index=True),
    Column("input_hash", Text, nullable=False),
    Column("repeat", Integer, nullable=False),
    Column("current", Boolean, nullable=False),  # the one thing about an assessment that ever changes
    Column("findings", Text, nullable=False),  # as JSON: its scores, moments and details
    Column("made_at", Instant, nullable=False),
    Index("ix_assessments_conversation", "conversation", "source"),
)

runs = Table(
    "runs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("started_at", Instant, nullable=False),
)

run_members = Table(
    "run_members",
    metadata,
    Column("run", ForeignKey("runs.number", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), nullable=False, index=True),
)

replies = Table(
    "replies",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), nullable=False, index=True),
    Column("judge", Text, nullable=False),  # a fingerprint
    Column("request", Text, nullable=False),  # a hash of the input, the part and the repeat
    Column("text", Text, nullable=False),
    Column("raw", Text, nullable=False),
    Column("finish", Text),
    Column("served_model", Text),
    Column("input_tokens", Integer, nullable=False),
    Column("audio_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
    Column("cost_usd", Float),
    Column("received_at", Instant, nullable=False, index=True),
    Column("tool_calls", JSON),
)

batch_requests = Table(
    "batch_requests",
    metadata,
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), primary_key=True),
    Column("judge", Text, primary_key=True),
    Column("request", Text, primary_key=True),
    Column("label", Text, nullable=False),  # our name for the batch, stored before it is sent
    Column("batch", Text),  # the provider's name for it
)

samples = Table(
    "samples",
    metadata,
    Column("name", Text, primary_key=True),
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), primary_key=True, index=True),
    Column("probability", Float, nullable=False),
)

verdicts = Table(
    "verdicts",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("dimension", Text, nullable=False),
    Column("content", JSON, nullable=False),
    Column("made_at", Instant, nullable=False),
)

calibrations = Table(
    "calibrations",
    metadata,
    Column("base_fingerprint", Text, primary_key=True),
    Column("content", JSON, nullable=False),
)

recipes = Table(
    "recipes",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("content", JSON, nullable=False),
    Column("used_at", Instant, nullable=False),
)

ears = Table(
    "ears",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("content", JSON, nullable=False),
)

listings = Table(
    "listings",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), nullable=False, unique=True),
    Column("origin", Text, nullable=False),
    Column("started_at", Instant),
    Column("at", Instant, nullable=False),  # its start, or else when it was stored
    Column("severity", Float, nullable=False),  # of its worst moment
    Column("texts", JSON, nullable=False),  # its fields
    Column("numbers", JSON, nullable=False),
    Column("scores", JSON, nullable=False),  # on each metric, the latest
    Column("rank_key", Float),  # minus its badness; none until an older version's row is brought up to date
    Column("alarms", Text),  # the facts that decide whether it needs review
    Index("ix_listings_ranked", "rank_key", "number", "origin"),
    Index("ix_listings_alarms", "alarms", "origin"),
    Index("ix_listings_newest", "at", "origin"),
    Index("ix_listings_worst", "severity", "at", "origin"),
)

# By a listing's number. In SQLite it is a full-text index, which a Table cannot describe.
words = table("words", column("rowid", _Serial), column("text", Text))

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("revoked_at", Instant),
)

rounds = Table(
    "rounds",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("content", JSON, nullable=False),
)

round_items = Table(
    "round_items",
    metadata,
    Column("id", Text, primary_key=True),
    Column("round", ForeignKey("rounds.number"), nullable=False, index=True),
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), nullable=False, index=True),
    Column("content", JSON, nullable=False),
)

assignments = Table(
    "assignments",
    metadata,
    Column("id", Text, primary_key=True),
    Column("round", ForeignKey("rounds.number"), nullable=False, index=True),
    Column("item", ForeignKey("round_items.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("rater", Text, nullable=False, index=True),
    Column("position", Integer, nullable=False),
    Column("done", Boolean, nullable=False),
    Column("response", JSON, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("key", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("at", Instant),
    Column("conversation", Text, index=True),  # an id, of a conversation that may come later
    Column("user", Text, index=True),
    Column("value", Float),
)

event_kinds = Table(
    "event_kinds",
    metadata,
    Column("name", Text, primary_key=True),
    Column("complete_until", Instant),
)

audits = Table(
    "audits",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("content", JSON, nullable=False),
)

cohorts = Table(
    "cohorts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("content", JSON, nullable=False),
)

problems = Table(
    "problems",
    metadata,
    Column("number", Integer, primary_key=True),  # 3 for P3
    Column("content", Text, nullable=False),
)

problem_members = Table(
    "problem_members",
    metadata,
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), primary_key=True),
    Column("problem", Text, index=True),  # an id
    Column("turn", Integer),
    Column("start_s", Float),
    Column("quote", Text, nullable=False),
    Column("shown_to_model", Boolean, nullable=False),
)

problem_replies = Table(
    "problem_replies",
    metadata,
    Column("request", Text, primary_key=True),  # a hash of the model and the prompt
    Column("text", Text, nullable=False),
)

tunings = Table(
    "tunings",
    metadata,
    Column("id", Text, primary_key=True),  # a hash of the content
    Column("content", JSON, nullable=False),
)

ledger = Table(
    "ledger",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("hash", Text, nullable=False),
)

trials = Table(
    "trials",
    metadata,
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), primary_key=True),
    Column("agent", Text, nullable=False, index=True),
    Column("version", Text, nullable=False),  # the agent's fingerprint
    Column("place", Text, nullable=False),  # a hash of the task, persona, caller and trial
    Column("finished", Boolean, nullable=False),  # not cut short by an outage
)

suite_runs = Table(
    "suite_runs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("suite", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("by_voice", Boolean, nullable=False),
    Column("started_at", Instant, nullable=False),
    Column("fail_under", Float, nullable=False),
)

suite_tasks = Table(
    "suite_tasks",
    metadata,
    Column("run", ForeignKey("suite_runs.number", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("task", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("content", JSON, nullable=False),  # counts, and no words
)

suite_trials = Table(
    "suite_trials",
    metadata,
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), primary_key=True),
    Column("run", ForeignKey("suite_runs.number", ondelete="CASCADE"), nullable=False, index=True),
    Column("task", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("content", Text, nullable=False),
)

trial_replies = Table(
    "trial_replies",
    metadata,
    Column("conversation", Text, primary_key=True),  # the key of a trial that is not finished
    Column("request", Text, primary_key=True),  # a hash of the model and the prompt
    Column("content", Text, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("payload", JSON, nullable=False),
    Column("due_at", Instant),  # none if it is parked; while it is held, the end of the lease
    Column("holder", Text, index=True),
    Column("attempts", Integer, nullable=False),
    Column("error", Text),
    Index("ix_jobs_due", "kind", "due_at"),
)

watched = Table(
    "watched",
    metadata,
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), primary_key=True),
    Column("received_at", Instant, nullable=False, index=True),
    Column("metrics", JSON, nullable=False),  # those that the alerts have counted
    Column("wish", Float),  # its chance of the large judge, were there no budget
)

readings = Table(
    "readings",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("content", Text, nullable=False),
)

spans = Table(
    "spans",
    metadata,
    Column("trace", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("conversation", Text, nullable=False, index=True),  # a key, perhaps of one with no words yet
    Column("content", Text, nullable=False),
    Column("received_at", Instant, nullable=False, index=True),
)

aliases = Table(
    "aliases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), nullable=False, index=True),
)

streams = Table(
    "streams",
    metadata,
    Column("name", Text, primary_key=True),
    Column("content", Text, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("content", Text, nullable=False),
)

looks = Table(
    "looks",
    metadata,
    Column("question", Text, primary_key=True),  # a hash
    Column("digest", Text, primary_key=True),  # of the rows that the look saw
    Column("number", Integer, nullable=False),
    Column("size", Integer, nullable=False),
    Column("sketch", JSON, nullable=False),
)

background_jobs = Table(
    "background_jobs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("state", Text, nullable=False),
    Column("content", Text, nullable=False),
)

forgotten = Table(
    "forgotten",
    metadata,
    Column("hash", Text, primary_key=True),  # of something by which it would be known again
    Column("conversation", Text, nullable=False),  # a hash of its key, to count each once
    Column("forgotten_at", Instant, nullable=False),
)
