import sqlite3
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

from secondear import InputError
from secondear.records.conversation import Conversation, Outcome, ToolCall, Track, Turn, Word
from secondear.records.score import Assessment, Metric, Moment, Score, Source
from secondear.store import assessments, conversations, schema
from secondear.store.database import Database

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


def test_the_migrations_build_exactly_the_schema(tmp_path):
    with Database(tmp_path / "x.db").reading() as db:
        context = MigrationContext.configure(
            db, opts={"include_name": lambda name, *_: not str(name).startswith("words")}
        )
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION


def test_records_come_back_as_they_were_stored_and_scores_are_only_added(tmp_path):
    newer = replace(ASSESSMENT, source=replace(ASSESSMENT.source, fingerprint="f2"))
    with Database(tmp_path / "x.db").writing() as db:
        conversations.save(db, [CONVERSATION])
        assessments.add(db, [("k", ASSESSMENT)])
        stored = conversations.with_keys(db, ["k"])["k"]
        assert (stored, repr(stored.attributes)) == (CONVERSATION, repr(CONVERSATION.attributes))
        assert assessments.current(db, ["k"])["k"] == [ASSESSMENT]
        assessments.add(db, [("k", newer)])
        assert assessments.current(db, ["k"])["k"] == [newer]
        assert db.scalar(select(func.count()).select_from(schema.assessments)) == 2


def test_a_failed_write_stores_nothing(tmp_path):
    database = Database(tmp_path / "x.db")
    with pytest.raises(KeyboardInterrupt), database.writing() as db:
        conversations.save(db, [CONVERSATION])
        raise KeyboardInterrupt
    with database.reading() as db:
        assert conversations.count(db) == 0


def test_a_newer_or_broken_database_is_refused(tmp_path):
    Database(tmp_path / "x.db").close()
    with sqlite3.connect(tmp_path / "x.db") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer secondear"):
        Database(tmp_path / "x.db")
    (tmp_path / "y.db").write_text("something else" * 100)
    with pytest.raises(InputError, match="not a database"):
        Database(tmp_path / "y.db")


def test_a_missing_score_cannot_carry_a_zero():
    with pytest.raises(ValueError, match="failed"):
        Score(metric="m", value=0.0, status="failed")
