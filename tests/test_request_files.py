import json

import pytest

import secondear
from secondear.records.errors import InputError
from tests.provider import Request, reply_to, write_chats

JUDGE = "openai:gpt-4o-mini"


def answers(path):
    lines = []
    for row in map(json.loads, path.read_text().splitlines()):
        request = Request(row["url"], {}, row["body"], 0)
        response = {"status_code": 200, "body": reply_to(request, request.scores())}
        lines.append(json.dumps({"custom_id": row["custom_id"], "response": response}))
    return lines


def test_replies_are_kept_through_bad_lines_and_never_paid_for(provider, tmp_path):
    chats = write_chats(tmp_path / "chats.jsonl", 4)
    requests = tmp_path / "requests.jsonl"
    replies = tmp_path / "replies.jsonl"
    secondear.run(chats, judge=JUDGE, requests=requests)
    lines = answers(requests)
    error = json.dumps(json.loads(lines[1]) | {"response": None, "error": {"message": "expired"}})
    unusable = lines[0].replace("score", "mark")
    replies.write_text("\n".join([lines[3], lines[2], lines[3], error, "{cut", unusable]))
    result = secondear.run(judge=JUDGE, replies=replies, requests=requests)
    assert [failure.source for failure in result.failed] == [f"{replies}, line {n}" for n in (4, 5, 6)]
    assert sorted(answers(requests)) == sorted(lines[:2])

    replies.write_text("\n".join(lines))
    with pytest.raises(InputError, match="line 1: it answers no request"):
        secondear.run(judge="openai:gpt-4o", replies=replies)
    result = secondear.run(judge=JUDGE, replies=replies)
    assert not result.failed
    assert [bill.requests for bill in result.bills.values()] == [2]
    assert not secondear.run(judge=JUDGE).failed
    assert not provider.requests


def test_a_request_file_that_cannot_be_written_is_named(provider, tmp_path):
    chats = write_chats(tmp_path / "chats.jsonl", 1)
    with pytest.raises(InputError, match=r"requests\.jsonl cannot be written"):
        secondear.run(chats, judge=JUDGE, requests=chats / "requests.jsonl")
