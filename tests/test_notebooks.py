import doctest
import json
from dataclasses import is_dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

import fsspec
import numpy as np
import pandas as pd
import polars as pl
import pytest

import secondear
from secondear.records.result import Result

CALL = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"order": "ZX9912"}'}}
CHATS = [
    {
        "id": 7,
        "agent": "v1",
        "metadata": {"plan": "gold"},
        "messages": [
            {"role": "user", "content": "Refund my café order."},
            {"role": "assistant", "content": None, "tool_calls": [CALL]},
            {"role": "tool", "tool_call_id": "1", "content": "ok"},
            {"role": "assistant", "content": "It is refunded."},
        ],
    },
    {"id": 8, "messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Sorry?"}]},
]
TURNS = [
    {"conversation": id, "speaker": role, "text": text, "start_s": start_s, "plan": "gold"}
    for id in ("007", "b")
    for role, text, start_s in (("customer", 'Hello, "you"\nthere', 0.5), ("agent", "Sorry?", 1.234))
]


def essence(result):
    assert not result.failed
    return [(c.conversation.key, c.scores, c.conversation.fields()) for c in result.conversations]


def as_text_column(chats):
    return pd.DataFrame([chat | {"messages": json.dumps(chat["messages"])} for chat in chats]).set_index("id")


@pytest.mark.parametrize("form", [list, iter, pl.DataFrame, pl.LazyFrame, pd.DataFrame, as_text_column])
def test_conversations_score_as_from_a_file(form):
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, CHATS)))
    expected = essence(secondear.run("chats.jsonl", workspace="other"))
    assert len(expected) == 2
    assert essence(secondear.run(form(CHATS))) == expected
    assert not fsspec.filesystem("memory").glob("/*/conversations.jsonl")


@pytest.mark.parametrize("form", [list, pl.DataFrame, pd.DataFrame])
def test_turns_score_as_from_a_sheet(form):
    pl.DataFrame(TURNS).write_csv("turns.csv")
    expected = essence(secondear.run("turns.csv", workspace="other"))
    assert len(expected) == 2
    assert essence(secondear.run(form(TURNS))) == expected


def test_a_long_list_is_read_to_its_end():
    result = secondear.import_data(CHATS[1] | {"id": number} for number in range(300))
    assert (result.conversations, result.failed) == (300, [])


def test_python_values_are_read_and_a_bad_row_is_listed():
    when = datetime(2026, 3, 1, 9, tzinfo=UTC)
    chat = CHATS[1] | {"started_at": when, "visits": np.int64(3), "wait": float("nan")}
    result = secondear.run([chat, {"id": "empty"}])
    assert result.conversations[0].conversation.started_at == when
    assert result.conversations[0].conversation.attributes == {"visits": 3}
    assert "line 2" in result.tables["failed"]["error"].item()


def test_import_takes_one_dictionary_and_a_frame_of_ratings():
    assert secondear.import_data(CHATS[0]).conversations == 1
    ratings = pl.DataFrame({"item": [7, 7], "rater": ["a", "b"], "dimension": "tone", "score": [4, 5]})
    assert secondear.import_data(ratings).ratings == 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (3, "type int"),
        (None, "type NoneType"),
        ([CHATS[0], "calls"], "Item 2"),
        ([CHATS[0] | {"when": object()}], 'Item 1, "when"'),
        (pl.DataFrame(), "no rows"),
        (pl.DataFrame({"a": [1]}), "No recordings or conversations"),
        ({}, "No recordings or conversations"),
    ],
)
def test_anything_else_is_explained(source, message):
    with pytest.raises(secondear.InputError, match=message):
        secondear.run(source)


def test_an_analysis_says_where_a_frame_goes():
    with pytest.raises(secondear.InputError, match="import_data"):
        secondear.problems(pl.DataFrame(TURNS))


@pytest.mark.slow
def test_every_public_result_shares_the_display():
    functions = [f for name in secondear.__all__ if not isinstance(f := getattr(secondear, name), type)]
    returned = [f.__annotations__["return"] for f in functions]
    records = {kind for hint in returned for kind in (hint, *get_args(hint)) if is_dataclass(kind)}
    assert len(records) > 35
    assert [kind for kind in records if kind.__repr__ is not Result.__repr__] == []


def test_the_display_is_short_and_escapes_users_text():
    tag = "<img src=x>"
    messages = [{"role": "user", "content": tag}, {"role": "assistant", "content": "Hello"}]
    chats = [{"id": f"{tag}{n}", "note": n or tag, "messages": messages} for n in range(30)]
    result = secondear.run(chats)
    for shown in (result, result.conversations[0]):
        assert len(repr(shown)) <= 200
        assert "&lt;img" in shown._repr_html_()
        assert "<img" not in shown._repr_html_()
    assert result.tables["turns"].height == 60
    assert result.tables["conversations"]["note"].null_count() == 0
    assert result.tables["failed"].columns == ["source", "error"]


def write_ratings():
    rows = [(n, rater, "tone", n % 5 + 1) for n in range(10) for rater in ("ann", "bob", "judge")]
    pl.DataFrame(rows, ["item", "rater", "dimension", "score"], orient="row").write_csv("ratings.csv")


def test_validate_reads_the_files_of_a_glob():
    write_ratings()
    assert secondear.validate(Path().glob("*.csv"), resamples=200).results[0].n_items == 10


def test_a_verdict_is_shown_with_its_judge_and_dimension():
    write_ratings()
    result = secondear.validate("ratings.csv", resamples=200)
    assert "<td>judge</td><td>tone</td><td>insufficient</td>" in result._repr_html_()


def test_a_gates_counts_name_their_sides():
    pl.DataFrame({"agent": [*"aabbb"], "reward": [0, 1, 1, 1, 0]}).write_csv("runs.csv")
    tables = secondear.gate("runs.csv", baseline="a", candidate="b").tables
    assert tables["conversations"].rows() == [("baseline", "a", 2), ("candidate", "b", 3)]
    assert tables["period"].columns == ["first", "last"]


@pytest.mark.parametrize("function", ["run", "problems"])
def test_an_empty_list_warns_that_the_workspace_is_used(function, recwarn):
    secondear.import_data(CHATS)
    getattr(secondear, function)()
    assert not [warning for warning in recwarn if "sources is empty" in str(warning.message)]
    with pytest.warns(UserWarning, match="sources is empty"):
        getattr(secondear, function)(Path().glob("*.wav"))


def test_a_token_is_not_shown():
    token = secondear.create_token("viewer", "ana")
    assert token.secret not in repr(token) + token._repr_html_()


def test_the_notebook_prints_what_it_shows():
    page = Path(__file__).parents[1] / "docs" / "python.md"
    outcome = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert outcome.attempted > 10
    assert not outcome.failed
