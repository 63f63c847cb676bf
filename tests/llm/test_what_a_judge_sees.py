"""A rubric's attributes, documents and `where`, and a judge's look-ups on real calls."""

import json
from pathlib import Path

import pytest

import secondear
from secondear.features.rounds.rater_tasks import blind_view, task_for, worklist
from secondear.features.rounds.rounds import create_round
from secondear.formats.rubric_file import read_rubric
from secondear.pipeline.panel import judge_of
from secondear.pipeline.toolboxes import mask_of
from secondear.records.errors import InputError
from secondear.store import recipes
from secondear.workspace import Workspace
from tests.provider import Raw, chat_reply

JUDGE = "openai-chat:judge"
LOOK_UPS = """
import time
TIMEOUT_S = 0.3
def order(number: int, conversation):
    return {"number": number, "for": conversation.id, "email": "ann@example.com"}
async def stock():
    return "plenty"
def broken():
    raise KeyError("bob@example.com")
def slow():
    time.sleep(1)
def refund():
    return "refunded"
READ_ONLY = [order, stock, broken, slow]
"""


def chats():
    details = [
        {"intent": "refund", "success_criteria": ["Names the fee", "Asks first"]},
        {"intent": "refund"},
        {"intent": "sales"},
    ]
    rows = [
        {
            "id": f"c{n}",
            "messages": [{"role": "user", "content": f"Hi {n}"}, {"role": "agent", "content": "Yes"}],
        }
        | extra
        for n, extra in enumerate(details)
    ]
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return "chats.jsonl"


def rubric(lines, policy=b"The fee is 12 euros."):
    Path("ours").mkdir(exist_ok=True)
    Path("ours/policy.md").write_bytes(policy)
    question = '[[dimensions]]\nname="kept"\nquestion="Kept?"\nanchors.pass="Yes."\nanchors.fail="No."'
    Path("ours/r.toml").write_text(f'name="ours"\nsees=["transcript"]\n{lines}\n{question}')
    return "ours/r.toml"


def stored_recipes():
    with Workspace().database.reading() as db:
        return recipes.by_fingerprint(db)


def test_judges_and_people_get_the_same_context_for_the_same_conversations(provider):
    provider.answer = lambda request: request.scores("pass")
    file = rubric('attributes=["success_criteria"]\ndocuments=["policy.md"]\nwhere=["intent=refund"]')
    result = secondear.run(chats(), judge=JUDGE, rubric=file)
    health = result.summary.judge_health[f"{JUDGE}/ours"]
    assert (health.scored, health.not_applicable, len(provider.requests)) == (2, 1, 2)
    assert "missing from 1 of 2" in health.warnings[0]
    assert all("12 euros" in request.text for request in provider.requests)
    assert sum("Asks first" in request.text for request in provider.requests) == 1

    create_round(rater=["ann"], rubric=file, raters_per_item=1, size=3)
    Path("ours/policy.md").unlink()
    space = Workspace()
    views = [str(blind_view(task_for(space, "ann", item["id"]))) for item in worklist(space, "ann")]
    assert len(views) == 2 and all("12 euros" in view for view in views)
    assert sorted(("Asks first" in v, "Not logged" in v) for v in views) == [(False, True), (True, False)]
    ((fingerprint, recipe),) = stored_recipes().items()
    assert judge_of(recipe, space).source.fingerprint == fingerprint


def test_an_edited_document_makes_a_new_judge(provider):
    provider.answer = lambda request: request.scores("pass")
    for policy in (b"One.\nTwo.", b"One.\r\nTwo.\r\n", b"Three."):
        secondear.run(chats(), judge=JUDGE, rubric=rubric('documents="policy.md"', policy))
    assert (len(stored_recipes()), len(provider.requests)) == (2, 6)


@pytest.mark.parametrize(
    ("lines", "policy", "message"),
    [
        ('documents=["gone.md"]', b"", "gone.md is no file"),
        ('documents=["policy.md"]', b" \n", "is empty"),
        ('documents=["policy.md"]', b"%PDF-1.7", "not plain text"),
        ('documents=["policy.md"]', b"word " * 90_000, "more than 400 kB"),
        ('where=["refund"]', b"", "not a condition"),
    ],
    ids=["missing", "empty", "pdf", "large", "where"],
)
def test_a_bad_rubric_is_refused_before_any_request(provider, lines, policy, message):
    with pytest.raises(InputError, match=message):
        secondear.run(chats(), judge=JUDGE, rubric=rubric(lines, policy))
    assert not provider.requests


def test_documents_that_do_not_fit_the_model(provider):
    file = rubric('documents=["policy.md"]', b"word " * 20_000)
    with pytest.raises(InputError, match="about 24,999 tokens"):
        secondear.run(chats(), judge="openai-chat:gpt-4", rubric=file)
    assert not provider.requests
    provider.answer = lambda request: Raw({"error": {"message": "exceeds the context length"}}, 400)
    assert "shorten the documents" in secondear.run(chats(), judge=JUDGE, rubric=file).failed[0].error


def test_look_ups_are_masked_and_survive_errors(provider):
    def answer(request):
        if "response_format" in request.body:
            return request.scores(3)
        asked = [("order", '{"number": 7}'), ("order", "{}")]
        asked += [(name, "{}") for name in ("stock", "broken", "slow", "refund")]
        calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in asked]
        return chat_reply({"tool_calls": calls} if len(request.body["messages"]) == 2 else "done")

    provider.answer = answer
    Path("records.py").write_text(LOOK_UPS)
    options = {"judge": JUDGE, "rubric": "faithfulness", "judge_tools": "records.py", "mask": "all"}
    assert not secondear.run(chats(), where="id=c0", **options).failed
    checks = json.loads(provider.requests[-1].body["messages"][-1]["content"])["your_checks"]
    expected = ['"for": "c0"', "Field required", "plenty", "KeyError", "within 0.3 s", "no tool"]
    assert all(words in check["result"] for words, check in zip(expected, checks, strict=True))
    assert not any("example.com" in request.text for request in provider.requests)
    (recipe,) = stored_recipes().values()
    assert mask_of(judge_of(recipe, Workspace()).toolbox)


@pytest.mark.parametrize("name", ["faithfulness", "progression", "brevity"])
def test_the_three_point_rubrics(name):
    (dimension,) = read_rubric(name).dimensions
    assert (dimension.name, dimension.metric.low, dimension.metric.high) == (name, 1, 3)
