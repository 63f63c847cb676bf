"""What each provider needs in a request, and what its refusals mean."""

import json
import re
import warnings
from pathlib import Path

import google.auth
import pytest
from google.auth.exceptions import DefaultCredentialsError
from google.oauth2.credentials import Credentials

import secondear
from secondear import InputError
from secondear.llm.faults import http_fault
from secondear.llm.models import ModelName
from secondear.llm.notes import note_once
from tests.provider import Raw, chat_reply, find, responses_reply, responses_text, write_chats

GEMINI, CLAUDE, GPT = "google:gemini-3-flash-preview", "anthropic:claude-sonnet-4-6", "openai:gpt-5.6"
VERTEX = "google-cloud:gemini-3-flash-preview"
TOOL, ARGUMENTS = "cancel_order", {"order_number": "4102"}
SIGNATURE = "c2lnbmF0dXJl"


@pytest.fixture
def at_openai(provider, monkeypatch):
    """The loopback server stands for OpenAI itself."""
    monkeypatch.setattr("secondear.llm.models._OPENAI_HOST", re.compile(r"127\.0\.0\.1"))


def judge(model, count=1, **options):
    return secondear.run(write_chats(Path("x.jsonl"), count), judge=model, **options)


def simulate(agent, **options):
    Path("one.toml").write_text(
        '[[tasks]]\nid = "one"\ngoal = "Cancel."\nscript = ["Cancel order 4102."]\n'
        'expect.orders.4102.status = "cancelled"'
    )
    [scored] = secondear.simulate(agent=agent, suite="one.toml", **options).conversations
    return scored.conversation


def refusal(message, status=400):
    return Raw({"error": {"message": message}}, status)


def thinking_then_tool(request):
    if "generateContent" in request.path:
        parts = [{"functionCall": {"name": TOOL, "args": ARGUMENTS}, "thoughtSignature": SIGNATURE}]
        return Raw({"candidates": [{"content": {"parts": parts, "role": "model"}, "finishReason": "STOP"}]})
    if "/messages" in request.path:
        content = [
            {"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE},
            {"type": "tool_use", "id": "t1", "name": TOOL, "input": ARGUMENTS},
        ]
        message = {"id": "m1", "type": "message", "role": "assistant", "model": request.body["model"]}
        usage = {"input_tokens": 9, "output_tokens": 9}
        return Raw(message | {"content": content, "stop_reason": "tool_use", "usage": usage})
    function = {"name": TOOL, "arguments": json.dumps(ARGUMENTS)}
    if "/responses" in request.path:
        thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}
        return responses_reply(
            [thought, {"type": "function_call", "id": "fc_1", "call_id": "t1", **function}]
        )
    return chat_reply({"reasoning_content": SIGNATURE, "tool_calls": [{"function": function}]})


@pytest.mark.parametrize(
    ("name", "base_url", "uses_responses"),
    [
        ("openai-chat:gpt-5.6", "", True),
        ("openai:gpt-5.6", "https://eu.api.openai.com/v1", True),
        ("openai:gpt-audio-1.5", "", False),
        ("openai-chat:gpt-5.6", "http://127.0.0.1:8000/v1", False),
        ("openai-responses:gpt-5.6", "http://127.0.0.1:8000/v1", True),
    ],
)
def test_which_of_openais_apis_a_name_leads_to(monkeypatch, name, base_url, uses_responses):
    monkeypatch.setenv("OPENAI_BASE_URL", base_url)
    assert ModelName.parse(name).uses_responses == uses_responses


@pytest.mark.parametrize(
    ("model", "key"),
    [
        (GEMINI, "thoughtSignature"),
        (CLAUDE, "signature"),
        ("openai-responses:gpt-5.6", "encrypted_content"),
        ("openai-chat:deepseek-reasoner", "reasoning_content"),
    ],
)
def test_an_agent_gets_its_reasoning_back_and_nobody_else_sees_it(provider, model, key):
    provider.answer = lambda request: "Done." if request.number else thinking_then_tool(request)
    conversation = simulate(model)
    assert conversation.outcome.reward == 1
    assert SIGNATURE in find(provider.requests[1].body, key)
    assert SIGNATURE not in repr(conversation)


@pytest.mark.usefixtures("at_openai")
def test_openais_own_model_judges_with_tools_through_responses_and_stores_nothing_there(provider):
    def answer(request):
        if "text" in request.body:
            return request.scores()
        return "done" if SIGNATURE in request.text else thinking_then_tool(request)

    provider.answer = answer
    simulate("reference", judge=GPT, judge_tools=True)
    assert [(request.path, request.body["store"]) for request in provider.requests] == [
        ("/v1/responses", False)
    ] * 3
    [scored] = secondear.simulate(suite="one.toml", judge=GPT, judge_tools=True).conversations
    assert (len(scored.judged), len(provider.requests)) == (4, 3)
    assert scored.judgements[0].source.name == "openai-chat:gpt-5.6/task+tools"
    assert scored.judgements[0].details["cost_usd"] > 0


@pytest.mark.parametrize(
    ("needed", "limit", "rooms", "ending"),
    [
        (8000, 50_000, [4096, 8192], "user_stop"),
        (8000, 5000, [4096, 5000], "max_tokens"),
        (99_000, 50_000, [4096, 8192, 16384], "max_tokens"),
    ],
)
@pytest.mark.usefixtures("at_openai")
def test_an_agent_that_thinks_to_the_cap_gets_more_room_within_its_limit(
    provider, needed, limit, rooms, ending
):
    def answer(request):
        if request.body["max_output_tokens"] >= needed:
            return responses_reply([responses_text("Done.")])
        return responses_reply([], status="incomplete", incomplete_details={"reason": "max_output_tokens"})

    provider.answer = answer
    Path("secondear.toml").write_text(f"[simulation]\nmax_tokens = {limit}")
    assert simulate(GPT).outcome.end_reason == ending
    assert [request.body["max_output_tokens"] for request in provider.requests][: len(rooms)] == rooms


@pytest.mark.parametrize("is_signed_in", [True, False])
def test_vertex_keeps_its_project_and_region_beside_a_key(provider, monkeypatch, is_signed_in):
    def sign_in(*_):
        if not is_signed_in:
            raise DefaultCredentialsError
        return Credentials("token"), None

    monkeypatch.setattr(google.auth, "default", sign_in)
    monkeypatch.setenv("GEMINI_API_KEY", "another-key")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "ours")
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "europe-west4")
    [plan] = judge(VERTEX, dry_run=True).plans
    assert not judge(VERTEX).failed
    [request] = provider.requests
    assert "/projects/ours/locations/europe-west4/" in request.path
    assert plan.first_request["url"] == provider.url + request.path
    assert ("authorization" in request.headers, "x-goog-api-key" in request.headers) == (
        is_signed_in,
        not is_signed_in,
    )
    monkeypatch.delenv("GOOGLE_VERTEX_BASE_URL")
    assert ModelName.parse(VERTEX).host == "europe-west4-aiplatform.googleapis.com"


def test_a_server_gets_max_tokens_unless_it_asks_for_the_newer_name(provider):
    judge("openai-chat:qwen3")
    assert provider.requests.pop().body["max_tokens"] == 4096
    newer = refusal("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
    provider.answer = lambda request: newer if "max_tokens" in request.body else request.scores()
    assert not judge("openai-chat:our-deployment", 3).failed
    assert [request.body.get("max_completion_tokens") for request in provider.requests] == [None, *[4096] * 3]


@pytest.mark.parametrize(
    ("model", "notes"),
    [("openai-responses:gpt-5.6", 1), ("anthropic:claude-opus-4-7", 1), ("openai-chat:own", 1), (GEMINI, 0)],
)
def test_an_ignored_temperature_draws_one_note_and_no_python_warning(provider, caplog, model, notes):
    note_once.cache_clear()
    refused = refusal("Unsupported value: 'temperature' does not support 0 with this model.")
    provider.answer = lambda request: refused if "temperature" in request.body else request.scores()
    Path("secondear.toml").write_text("[judging]\ntemperature = 0")
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always", UserWarning)
        assert not judge(model, 3).failed
    assert not [warning for warning in shown if issubclass(warning.category, UserWarning)]
    assert caplog.text.count("takes no temperature") == notes


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (400, "Your credit balance is too low to access the Anthropic API.", "exhausted"),
        (400, "You have reached your specified workspace API usage limits.", "exhausted"),
        (429, "enforced_spend_limit_reached", "exhausted"),
        (429, "Your prepayment credits are depleted.", "exhausted"),
        (429, "Your project has exceeded its monthly spending cap.", "exhausted"),
        (400, "Billing hard limit has been reached", "exhausted"),
        (403, "This API method requires billing to be enabled.", "exhausted"),
        (429, "You exceeded your current quota, please check your plan and billing details.", "throttled"),
        (400, "User location is not supported for the API use.", "misconfigured"),
        (400, "Gemini API free tier is not available in your country.", "misconfigured"),
        (
            400,
            "The specified schema produces a constraint that has too many states for serving.",
            "no_schema",
        ),
    ],
)
def test_what_a_refusal_means(status, message, kind):
    assert http_fault(status, {}, json.dumps({"error": {"message": message}})).kind == kind


def test_a_redirect_is_named_and_not_followed(provider):
    provider.answer = lambda _: Raw("", 307, {"location": "/other/v1?key=hidden"})
    with pytest.raises(InputError, match=r"redirects to /other/v1 \(HTTP 307\)"):
        judge("openai-chat:ours", 3)
    assert len(provider.requests) == 1


def test_reasoning_with_no_opening_tag_is_not_the_answer(provider):
    provider.answer = lambda request: f"Perhaps {request.scores(2)}.</think>{request.scores(5)}"
    assert set(judge("openai-chat:ours").conversations[0].judged.values()) == {5}


def test_a_usage_limit_or_a_region_stops_the_run_at_its_first_request(provider):
    provider.answer = lambda _: refusal("You have reached your specified API usage limits.")
    assert (len(judge(CLAUDE, 20).failed), len(provider.requests)) == (20, 1)
    provider.answer = lambda _: refusal("User location is not supported for the API use.")
    with pytest.raises(InputError, match="does not serve this region"):
        judge(GEMINI, 20)
    assert len(provider.requests) == 2


@pytest.mark.parametrize(
    ("model", "message"),
    [(CLAUDE, "The compiled grammar is too large."), (GEMINI, "It has too many states for serving.")],
)
def test_a_schema_that_is_too_large_is_asked_for_by_a_tool_call(provider, model, message):
    scores = {"reason": "Fine.", "moments": [], "score": 4}
    answer = json.dumps(dict.fromkeys(("policy", "resolution", "efficiency", "professionalism"), scores))
    provider.answer = lambda request: answer if "tools" in request.body else refusal(message)
    assert (judge(model, 2).failed, len(provider.requests)) == ([], 3)
