import random
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, inspect, select, text
from sqlalchemy.exc import DBAPIError

from secondear import InputError
from secondear.records.conversation import Conversation, Outcome, ToolCall, Track, Turn, Word
from secondear.records.score import Assessment, Metric, Moment, Score, Source
from secondear.records.selection import Selection
from secondear.store import assessments, conversations, ledger, listings, schema
from secondear.store.database import Database
from tests.calls import command
from tests.provider import write_chats

pytestmark = pytest.mark.migrates

CONVERSATION = Conversation(
    key="k",
    id="007",
    source="x.wav",
    started_at=datetime(2026, 3, 2, 9, tzinfo=ZoneInfo("Asia/Tokyo")),
    attributes={"text": "1", "whole": 1, "real": 1.5, "flag": True},
    outcome=Outcome(reward=0.0, end_reason="hang_up"),
    turns=(
        Turn(
            role="agent",
            text="hi",
            words=(Word(text="hi", start_s=0, end_s=1),),
            tool_calls=(ToolCall(name="f"),),
        ),
    ),
    tracks=(Track(uri="x.wav", channel=0, role="caller"),),
)
ASSESSMENT = Assessment(
    source=Source(kind="judge", name="j", fingerprint="f1", metrics=(Metric(name="m", low=1, high=5),)),
    input_hash="i",
    scores=(
        Score(metric="m", value=2.0, reason="why", moments=(Moment(kind="noise", turn=0),)),
        Score(metric="n", status="cannot_tell"),
    ),
    moments=(
        Moment(kind="barge_in", role="caller", start_s=1.0, end_s=2.0, measurements={"yielded": False}),
    ),
)


def test_the_migrations_build_exactly_the_schema(either_database):
    with Database(either_database).reading() as db:
        context = MigrationContext.configure(
            db, opts={"include_name": lambda name, *_: not str(name).startswith("words")}
        )
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION


def test_records_come_back_as_they_were_stored_and_scores_are_only_added(either_database):
    newer = replace(ASSESSMENT, source=replace(ASSESSMENT.source, fingerprint="f2"))
    with Database(either_database).writing() as db:
        conversations.save(db, [CONVERSATION])
        assessments.add(db, [("k", ASSESSMENT)])
        stored = conversations.with_keys(db, ["k"])["k"]
        assert (stored, repr(stored.attributes)) == (CONVERSATION, repr(CONVERSATION.attributes))
        assert assessments.current(db, ["k"])["k"] == [ASSESSMENT]
        assessments.add(db, [("k", newer)])
        assert assessments.current(db, ["k"])["k"] == [newer]
        assert db.scalar(select(func.count()).select_from(schema.assessments)) == 2


def test_a_failed_write_stores_nothing(either_database):
    database = Database(either_database)
    with pytest.raises(KeyboardInterrupt), database.writing() as db:
        conversations.save(db, [CONVERSATION])
        raise KeyboardInterrupt
    with database.reading() as db:
        assert conversations.count(db) == 0


def test_a_newer_database_is_refused_untouched(either_database):
    database = Database(either_database)
    with database.writing() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
        db.execute(text("DROP TABLE alerts"))
    database.close()
    if isinstance(either_database, Path):
        with closing(sqlite3.connect(either_database)) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")  # as a backup has it
    before = {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}
    for words in (["run", write_chats(Path("..", "chats.jsonl"), 2)], ["serve", "--port", 0], ["cohorts"]):
        done = command(*words)
        assert done.returncode == 2 and "newer secondear" in done.stderr
    assert {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()} == before
    with database.reading() as db:
        assert not inspect(db).has_table("alerts") and conversations.count(db) == 0


def test_what_is_no_database_is_refused():
    Path("y.db").write_text("something else" * 100)
    with pytest.raises(InputError, match="not a database"):
        Database(Path("y.db"))
    for url in ("mysql://qa:hunter2@127.0.0.1/x", "postgresql://qa:hunter2@127.0.0.1:port/x", "hunter2"):
        with pytest.raises(InputError, match="must have the form") as caught:
            Database(url)
        assert "hunter2" not in str(caught.value)


def test_any_text_can_be_stored_and_found(either_database):
    long_id = random.Random(0).randbytes(5000).hex()
    records = [
        replace(CONVERSATION, key=str(n), id=id, user=id, attributes={"note": "a\0b \\u0000", "tier": "gold"})
        for n, id in enumerate(["a", "B", "nul\0", long_id, "é"])
    ]
    with Database(either_database).writing() as db:
        conversations.save(db, records)
        assert conversations.page(db, None) == sorted(records, key=lambda record: record.id)
        for record in records:
            assert conversations.keys_where(db, "user", [record.user]) == [record.key]
        assert listings.find(db, Selection.parse("tier=gold", None, None, UTC), "hi", False, 0, 9)[0] == 5


def test_the_ledger_takes_no_changes(either_database):
    database = Database(either_database)
    with database.writing() as db:
        ledger.append(db, "gate", "{}")
    for change in ("DELETE FROM ledger", "UPDATE ledger SET kind = 'x'"):
        with pytest.raises(DBAPIError, match="append only"), database.writing() as db:
            db.execute(text(change))


def test_a_missing_score_cannot_carry_a_zero():
    with pytest.raises(ValueError, match="failed"):
        Score(metric="m", value=0.0, status="failed")
