import json
import os
import pty
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import secondear
from secondear import InputError
from tests.provider import Raw, Request, write_chats

MODEL = "google:gemini-3-flash-preview"
NAME = f"{MODEL}/task"
EACH_USD = (1000 * 0.5 + 100 * 3) / 1e6


@pytest.fixture
def judge(provider, tmp_path):
    def run(count=10, metadata=lambda _: {}, **options):
        return secondear.run(write_chats(tmp_path / "x.jsonl", count, metadata), **{"judge": MODEL} | options)

    return run


def throttled(**detail):
    return Raw(
        {"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Slow", "details": [detail]}}, 429
    )


def scored_ids(result):
    return {scored.id for scored in result.conversations if scored.judged}


@pytest.mark.parametrize(
    ("bad", "error"),
    [
        (lambda request: request.scores()[:-30], "not valid JSON"),
        (lambda request: "", "empty"),
        (lambda request: request.scores(8), "not on its scale"),
        (lambda request: request.scores(3.5), "not on its scale"),
        (lambda request: request.scores(None), "no score"),
        (lambda request: Raw({"promptFeedback": {"blockReason": "SAFETY"}}), "blocked"),
        (lambda request: Raw({"candidates": [{"content": {}, "finishReason": "SAFETY"}]}), "blocked"),
        (
            lambda request: Raw(
                {"candidates": [{"content": {"role": "model"}, "finishReason": "MAX_TOKENS"}]}
            ),
            "cut short",
        ),
        (lambda request: Raw("<html>a proxy's page</html>"), "other than a model's answer"),
        (lambda request: f"<think>Perhaps {request.scores()}, but", "empty"),
        (lambda request: f"Perhaps {request.scores()}, but no.</think>I cannot say.", "not valid JSON"),
    ],
)
def test_a_bad_reply_is_retried_kept_and_fails_only_its_item(provider, judge, bad, error):
    provider.answer = lambda request: bad(request) if "order 1?" in request.text else request.scores()
    result = judge(3)
    assert scored_ids(result) == {"chat-0", "chat-2"}
    assert error in result.failed[0].error
    assert {score.status for score in result.conversations[1].judgements[0].scores} == {"failed"}
    assert secondear.export("replies.jsonl", table="replies", where="id=chat-1").rows == 3
    assert all(json.loads(line)["raw"] for line in Path("replies.jsonl").read_text().splitlines())
    provider.answer = Request.scores
    assert len(scored_ids(judge(3))) == 3
    assert len(provider.requests) == 2 + 3 + 1


def test_a_fenced_answer_is_read_and_an_abstention_is_no_number(provider, judge):
    provider.answer = lambda request: f"```json\n{request.scores('cannot_tell')}\n```"
    result = judge(1)
    assert (result.failed, result.conversations[0].judged, len(provider.requests)) == ([], {}, 1)
    assert result.conversations[0].judgements[0].scores[0].status == "cannot_tell"


@pytest.mark.parametrize(
    ("model", "refusal"),
    [(MODEL, throttled(retryDelay="0.7s")), ("openai-chat:x", Raw({}, 429, {"retry-after-ms": 700}))],
)
def test_the_providers_delay_is_honoured(provider, judge, model, refusal):
    provider.answer = lambda request: refusal if request.number == 0 else request.scores()
    assert len(scored_ids(judge(4, judge=model))) == 4
    assert provider.requests[1].at - provider.requests[0].at >= 0.7


@pytest.mark.slow
def test_concurrency_falls_to_what_the_provider_takes(provider, judge):
    def answer(request):
        if provider.running > 3:
            return throttled()
        time.sleep(0.05)
        return request.scores()

    provider.answer = answer
    assert len(scored_ids(judge(60, concurrency=32))) == 60
    assert len(provider.requests) < 60 * 2


@pytest.mark.slow
def test_a_provider_that_never_relents_or_never_answers_is_given_up(provider, judge):
    provider.answer = lambda _: throttled()
    result = judge(200)
    assert (len(result.failed), scored_ids(result), len(provider.requests) < 60) == (200, set(), True)
    known = [one for one in result.summary.figures if one.estimate.value is not None]
    assert known and not any(one.judge or one.name == "with_faults" for one in known)
    provider.answer = lambda _: time.sleep(1) or ""
    assert "no answer within 0.1 s" in judge(20, timeout=0.1).failed[0].error


def test_a_bad_key_or_a_spent_quota_stops_at_once(provider, judge):
    provider.answer = lambda _: Raw(
        {"error": {"code": 400, "message": "API key not valid: test-key-123"}}, 400
    )
    with pytest.raises(InputError, match="key was refused") as refusal:
        judge()
    assert (len(provider.requests), "test-key-123" in str(refusal.value)) == (1, False)
    daily = throttled(violations=[{"quotaId": "GenerateRequestsPerDayPerProject"}])
    provider.answer = lambda request: daily if request.number > 3 else request.scores()
    result = judge(concurrency=1)
    assert (len(provider.requests), len(scored_ids(result)), len(result.failed)) == (5, 3, 7)


def test_the_cap_holds_under_concurrency(provider, judge):
    provider.answer = lambda request: time.sleep(0.02) or request.scores()
    result = judge(200, concurrency=64, max_cost=0.06)
    assert 0.03 < len(provider.requests) * EACH_USD <= 0.06
    assert provider.most_running > 1
    assert result.bills[NAME].this_run.cost_usd == pytest.approx(len(provider.requests) * EACH_USD)
    assert "--max-cost" in result.failed[0].error


def test_an_unknown_price_is_unknown_until_the_settings_give_it(judge):
    with pytest.raises(InputError, match="price of openai-chat:own is unknown"):
        judge(judge="openai-chat:own", max_cost=1)
    Path("secondear.toml").write_text('[prices."openai-chat:own"]\ninput = 1\noutput = 10')
    assert judge(judge="openai-chat:own", max_cost=1).bills[
        "openai-chat:own/task"
    ].all_runs.cost_usd == pytest.approx(0.02)


@pytest.mark.slow
def test_a_killed_run_pays_only_for_what_is_missing(provider, judge, tmp_path):
    sixth = threading.Event()
    provider.answer = lambda request: (
        request.scores() if request.number != 5 else sixth.set() or time.sleep(2) or ""
    )
    chats = write_chats(tmp_path / "x.jsonl", 10)
    with subprocess.Popen(
        [sys.executable, "-m", "secondear", "run", chats, "--judge", MODEL, "--concurrency", "1", "-y"]
    ) as first:
        assert sixth.wait(60)
        first.kill()
    bill = judge().bills[NAME]
    assert (len(provider.requests), bill.requests) == (11, 5)
    assert bill.all_runs.cost_usd == pytest.approx(10 * EACH_USD)
    assert bill.people_hours == 10 * 21 / 60


@pytest.mark.slow
def test_at_a_terminal_nothing_is_sent_without_a_yes(provider, tmp_path):
    ours, theirs = pty.openpty()
    os.write(ours, b"n\n")
    words = [sys.executable, "-m", "secondear", "run", write_chats(tmp_path / "x.jsonl", 2), "--judge", MODEL]
    done = subprocess.run(words, stdin=theirs, capture_output=True, text=True)
    assert "2 requests with text to 127.0.0.1" in done.stderr
    assert "Estimated cost: $0.0" in done.stderr
    assert (done.returncode, provider.requests) == (2, [])


def test_a_sample_is_seeded_and_grows_without_paying_twice(provider, judge):
    small, large = scored_ids(judge(40, sample=0.25)), scored_ids(judge(40, sample=0.5))
    assert (len(small), len(large), small < large, len(provider.requests)) == (10, 20, True, 20)
    assert scored_ids(judge(40, sample=0.25, workspace="same")) == small
    assert scored_ids(judge(40, sample=0.25, seed=1, workspace="other")) != small


def test_repeats_give_self_agreement_and_judges_stand_side_by_side(provider, judge):
    provider.answer = lambda r: r.scores(1 if "chat" in r.path else 7 if r.number % 3 else 4)
    result = judge(4, judge=[MODEL, "openai-chat:own"], repeats=3, concurrency=1)
    health = result.summary.judge_health
    assert health[NAME].self_agreement["policy"].value == pytest.approx(1 / 3)
    assert health["openai-chat:own/task"].self_agreement["policy"].value == 1
    assert result.conversations[0].judged["policy"] == 6
    assert judge(4).conversations[0].judged["policy"] == 4


def test_failing_mostly_on_failed_conversations_draws_a_warning(provider, judge):
    provider.answer = lambda r: "" if any(f"order {n}?" in r.text for n in (0, 2, 4)) else r.scores()
    health = judge(metadata=lambda number: {"reward": number % 2}).summary.judge_health[NAME]
    assert {name: share.value for name, share in health.coverage_by_outcome.items()} == {
        "succeeded": 1,
        "failed": 0.4,
    }
    assert "biased" in health.warnings[0]
