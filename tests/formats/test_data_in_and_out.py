"""Data given from memory, and rows and scores written out."""

import json

import pandas as pd
import pytest
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

import secondear
from secondear.formats.export import write_rows
from secondear.formats.in_memory import accepts_data
from secondear.formats.traces.evaluations import evaluation_request
from secondear.records.conversation import Conversation
from secondear.records.score import Assessment, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.records.uri import open_uri

CHAT = {"id": "a", "messages": [{"role": "user", "content": "Hello"}]}


def test_pandas_blanks_in_dictionaries_are_missing(tmp_path):
    chat = CHAT | {"started_at": pd.NaT, "metadata": {"tier": pd.NA, "region": "north"}}
    [scored] = secondear.run([chat], workspace=tmp_path, judge="none").conversations
    assert scored.conversation.started_at is None
    assert scored.conversation.attributes == {"region": "north"}


def test_data_stays_readable_when_another_call_with_the_same_data_ends():
    @accepts_data
    def address_of(paths):
        return paths[0]

    @accepts_data
    def read_after_another_call(paths):
        address_of(CHAT)
        with open_uri(paths[0]) as file:
            return json.load(file)

    assert read_after_another_call(CHAT) == CHAT
    with pytest.raises(FileNotFoundError):
        open_uri(address_of(CHAT))


def test_an_export_through_a_link_touches_no_file_beside_it(tmp_path):
    (tmp_path / "rows").write_text("The user's own file")
    (tmp_path / "latest.csv").symlink_to(tmp_path / "export.csv")
    write_rows([{"id": "a"}], tmp_path / "latest.csv", "csv")
    assert (tmp_path / "export.csv").read_text() == "id\na\n"
    assert (tmp_path / "rows").read_text() == "The user's own file"


def test_a_category_is_sent_as_the_evaluations_label():
    judged = Assessment(
        source=Source(kind="judge", name="judge", fingerprint="f"),
        input_hash="",
        scores=(Score(metric="outcome", answer="transferred"),),
    )
    scored = ScoredConversation(conversation=Conversation(id="a", source="log"), assessments=(judged,))
    request = LogsData.FromString(evaluation_request([(scored, None)]))
    [event] = request.resource_logs[0].scope_logs[0].log_records
    attributes = {pair.key: pair.value.string_value for pair in event.attributes}
    assert attributes["gen_ai.evaluation.score.label"] == "transferred"
