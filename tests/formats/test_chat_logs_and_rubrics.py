import json
from pathlib import Path

import pytest

import secondear
from secondear.formats.rubric_file import read_rubric

RECORDS = [
    {
        "id": "007",
        "messages": [{"role": "user", "content": "Café\u2028?"}],
        "metadata": {"Goal": "x", "n": 2},
    },
    {"id": 8, "messages": [{"role": "assistant", "content": "Hi"}], "metadata": {"agent_version": "v1"}},
]
LINES = "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS)


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode(),
        f"\n{LINES}\n\n{LINES}\n".replace("\n", "\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.replace("\u2028", "\\u2028").encode("cp1252"),
        json.dumps(RECORDS, indent=2).encode(),
    ],
)
def test_a_chat_log_reads_the_same_however_it_was_saved(content):
    Path("x.jsonl").write_bytes(content)
    first, second = (scored.conversation for scored in secondear.run("x.jsonl").conversations)
    assert (first.id, first.turns[0].text, first.attributes) == ("007", "Café\u2028?", {"goal": "x", "n": 2})
    assert (second.id, second.agent, second.turns[0].role) == ("8", "v1", "agent")


def test_a_bad_record_is_named_by_line_and_the_rest_is_kept():
    Path("x.jsonl").write_text(
        '{"messages": [\n' + LINES + '\n{"messages": [{"role": "robot"}]}\n' + "[" * 100_000
    )
    result = secondear.run("x.jsonl")
    assert len(result.conversations) == 2
    assert [failure.error[:6] for failure in result.failed] == ["line 1", "line 4", "line 5"]


def test_editing_one_dimension_keeps_the_others_hashes():
    Path("own.toml").write_text(
        secondear.rubric("voice").replace("Clean. No fault", "Spotless. No fault"), "utf-16"
    )
    pairs = zip(read_rubric("voice").dimensions, read_rubric("own.toml").dimensions, strict=True)
    assert [original.name for original, edited in pairs if original.metric != edited.metric] == [
        "audio_clarity"
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('anchors.3 = "Plainly', '# "Plainly', '"naturalness" needs an anchor for each'),
        ('sees = ["audio"]', 'sees = ["goal"]', "must include"),
        ("not_applicable =", "not_aplicable =", "not a known key"),
        ('name = "voice"', "name = voice", "line 1"),
    ],
)
def test_a_broken_rubric_names_the_place(old, new, message):
    Path("own.toml").write_text(secondear.rubric("voice").replace(old, new))
    with pytest.raises(secondear.InputError, match=message):
        secondear.rubric("own.toml")
