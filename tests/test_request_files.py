import json

import pytest

import secondear
from secondear.llm.file_answers import Unanswered
from secondear.llm.pool import Pool
from secondear.llm.prompt import Prompt
from secondear.records.errors import InputError
from secondear.records.settings import JudgingSettings
from secondear.records.spending import RequestFiles, Spending
from secondear.runtime.tasks import run_to_end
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


def test_any_prompt_can_go_through_files(provider, tmp_path):
    async def ask(files):
        async with Pool(Spending(settings=JudgingSettings(), files=files), {}) as pool:
            prompt = Prompt(
                instructions="Name it.", text="?", schema={"type": "object", "properties": {"a": {}}}
            )
            return await pool.ask(pool.model(JUDGE, "--judge"), prompt)

    requests = tmp_path / "requests.jsonl"
    replies = tmp_path / "replies.jsonl"
    with pytest.raises(Unanswered):
        run_to_end(ask(RequestFiles(requests=requests)))
    replies.write_text(answers(requests)[0])
    assert "Because of the test" in run_to_end(ask(RequestFiles(replies=replies))).text
    assert not provider.requests
