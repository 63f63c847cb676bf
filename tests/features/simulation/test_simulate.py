import asyncio
import json
import random
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import secondear
from secondear import InputError
from secondear.domains.retail import reference
from secondear.domains.tasks import Task
from secondear.features.simulation.personas import Persona
from secondear.features.simulation.scripted_caller import ScriptedCaller
from secondear.records.conversation import Turn
from secondear.runtime.tasks import run_to_end
from tests.calls import command
from tests.provider import Raw, chat_reply

AGENT, CALLER = "openai-chat:agent", "openai-chat:caller"


def outcomes(result):
    return [
        (one.conversation.outcome.reward, one.conversation.outcome.end_reason) for one in result.conversations
    ]


def as_reference(request):
    return chat_reply(reference.agent(request.body["messages"]))


def with_caller(*lines):
    def answer(request):
        if request.body["model"] == "agent":
            return as_reference(request)
        return chat_reply(lines[sum(one["role"] == "assistant" for one in request.body["messages"])])

    return answer


CANCELLING = ("Cancel order 4102.", "Customer number 2101, zip code 94110.")


@pytest.mark.slow
def test_with_no_key_the_gate_holds_each_degraded_variant_and_the_audit_ranks_them_last():
    played = json.loads(
        command("simulate", "--domain", "retail", "--agent", "reference", "--degrade", "--json").stdout
    )
    assert len(played["conversations"]) == 5 * 36
    reasons = {one["outcome"]["end_reason"] for one in played["conversations"]}
    assert reasons == {"user_stop", "max_steps", "max_tokens", "too_many_errors"}
    audit = secondear.audit()
    assert (audit.agents[0].agent, audit.agents[0].reward.value) == ("reference", 1)
    assert audit.signals[0].rank_correlation.value == pytest.approx(1)
    for variant in audit.agents[1:]:
        assert secondear.gate(baseline="reference", candidate=variant.agent).decision == "hold"


@pytest.mark.slow
def test_every_persona_gets_through_and_a_seed_fixes_what_is_said():
    def said(**options):
        result = secondear.simulate(persona="all", **options)
        assert set(outcomes(result)) == {(1, "user_stop")}
        return [[turn.text for turn in one.conversation.turns] for one in result.conversations]

    assert len(said()) == 6 * 36
    assert (
        said(tasks=3, workspace="a", concurrency=1) == said(tasks=3, workspace="b") != said(tasks=3, seed=1)
    )


def test_an_agent_that_only_talks_earns_nothing_and_one_that_raises_is_blamed():
    Path("ours.py").write_text(
        "async def talk(messages): return 'All done!'\ndef crash(messages, tools): 1 / 0"
    )
    assert set(outcomes(secondear.simulate(agent="python:ours.py:talk"))) == {(0, "user_stop")}
    crashed = secondear.simulate(agent="python:ours.py:crash", tasks=1)
    assert outcomes(crashed) == [(0, "agent_error")]
    assert "ZeroDivisionError" in crashed.conversations[0].warnings[0]
    assert outcomes(secondear.simulate(agent=lambda _: time.sleep(5), tasks=1, timeout=0.1)) == [
        (0, "timeout")
    ]


def test_models_play_both_sides_and_the_caller_sees_no_answer(provider):
    provider.answer = with_caller(*CANCELLING, "<think>I agree.</think>Yes.", "Bye. [DONE]")
    Path("brisk.md").write_text("Be brisk.")
    result = secondear.simulate(agent=AGENT, prompt="brisk.md", caller=CALLER, persona="terse", tasks=1)
    assert outcomes(result) == [(1, "user_stop")]
    assert result.agents[0].agent == f"{AGENT}+brisk"
    callers, agents = (
        [r for r in provider.requests if r.body["model"] == who] for who in ("caller", "agent")
    )
    assert all(word in callers[0].text for word in ("few words", "Cancel order 4102", "94110"))
    assert not any(
        word in one.text for one in callers[:-1] for word in ("85.65", "cancelled", "pending", "cancel_order")
    )
    assert agents[0].body["messages"][0]["content"].startswith("Be brisk.\n\nYou answer the phone")
    assert len(agents[0].body["tools"]) == 9
    assert not any(word in one.text for one in agents for word in ("I agree", "few words"))


@pytest.mark.parametrize("model", ["google:gemini-3.5-flash", "anthropic:claude-sonnet-4-6"])
def test_the_other_providers_get_tools_and_their_results(provider, model):
    def answer(request):
        if "Alder" in request.text:
            return "It is pending."
        call = {"name": "get_order", "args": {"order_number": "4102"}}
        if "generateContent" in request.path:
            content = {"role": "model", "parts": [{"functionCall": call}]}
            return Raw({"candidates": [{"content": content, "finishReason": "STOP"}]})
        block = {"type": "tool_use", "id": "t1", "name": call["name"], "input": call["args"]}
        message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [block]}
        return Raw(message | {"stop_reason": "tool_use", "usage": {"input_tokens": 9, "output_tokens": 9}})

    provider.answer = answer
    turns = secondear.simulate(agent=model, tasks=1).conversations[0].conversation.turns
    assert [turn.role for turn in turns] == ["system", "caller", "agent", "tool", "agent", "caller"]
    assert "cancel_order" in provider.requests[0].text


@pytest.mark.parametrize(
    ("last", "outcome"),
    [
        ("Yes, do that. [DONE]", (None, "caller_left_early")),
        ("This takes too long. [GIVE UP]", (0, "user_stop")),
        ("As an AI, I have no orders.", (None, "caller_out_of_character")),
        ("Hello! How can I help you today?", (None, "caller_out_of_character")),
        ("", (None, "caller_out_of_character")),
    ],
)
def test_the_agent_is_not_blamed_for_its_caller(provider, last, outcome):
    provider.answer = with_caller(*CANCELLING, last)
    result = secondear.simulate(caller=CALLER, tasks=1)
    assert (outcomes(result), result.failed) == ([outcome], [])
    assert result.conversations[0].scores.get("completed") == (None if outcome[0] is None else 1)


def test_an_outage_earns_no_reward_and_is_played_again(provider):
    provider.answer = lambda request: Raw({"error": {"message": "insufficient_quota"}}, 429)
    result = secondear.simulate(agent=AGENT, concurrency=1)
    assert outcomes(result) == [(None, "infrastructure_error")] * 10
    assert "26 conversations were not started" in result.failed[-1].error
    assert result.agents[0].reward.value is None
    provider.answer = as_reference
    assert outcomes(secondear.simulate(agent=AGENT, tasks=3)) == [(1, "user_stop")] * 3


def test_the_cost_cap_holds_and_nothing_is_sent_unconfirmed(provider):
    Path("secondear.toml").write_text(f'[prices."{AGENT}"]\ninput = 1\noutput = 1')
    provider.answer = as_reference
    with pytest.raises(InputError, match="Nothing was sent"):
        secondear.simulate(agent=AGENT, confirm=lambda plans: False)
    assert not provider.requests
    result = secondear.simulate(agent=AGENT, max_cost=0.03, concurrency=2)
    assert 0.01 < result.spent[AGENT].cost_usd == pytest.approx(len(provider.requests) * 0.00101)
    assert result.spent[AGENT].cost_usd <= 0.03
    assert {reward for reward, _ in outcomes(result)} == {1, None}


def test_an_endpoint_is_an_agent_and_only_its_own_faults_count(provider, monkeypatch):
    monkeypatch.setenv("SECONDEAR_AGENT_TOKEN", "secret")

    def ended(name, answer):
        provider.answer = answer
        return secondear.simulate(agent=f"{name}={provider.url}/chat?key=hush", tasks=1)

    assert outcomes(ended("a", as_reference)) == [(1, "user_stop")]
    assert len({(one.body["session"], one.headers["authorization"]) for one in provider.requests}) == 1
    assert ended("b", lambda _: Raw({"reply": "Hi."})).conversations[0].conversation.turns[2].text == "Hi."
    assert outcomes(ended("c", lambda _: Raw("boom", 500))) == [(0, "agent_error")]
    down = ended("d", lambda _: Raw("down", 502))
    assert outcomes(down) == [(None, "infrastructure_error")]
    assert "hush" not in down.failed[0].error


def test_a_hook_verifies_an_agent_with_its_own_back_end():
    back_end = {}

    def agent(messages, tools, session):
        assert not tools
        back_end[session] += ["cancelled"] * ("cancel" in messages[1]["content"])
        return "Done; $85.65 is refunded."

    def prepare(task, session):
        back_end[session] = []

    options = {"agent": agent, "prepare": prepare, "task": ["cancel", "address"]}
    result = secondear.simulate(verify=lambda task, session: back_end[session] == ["cancelled"], **options)
    assert outcomes(result) == [(1, "user_stop"), (0, "user_stop")]
    broken = secondear.simulate(verify=lambda task: None, workspace="other", **options)
    assert set(outcomes(broken)) == {(None, "infrastructure_error")}
    stuck = secondear.simulate(verify=lambda task: time.sleep(5), workspace="third", timeout=1, **options)
    assert all("--verify failed" in one.error and "within 1 s" in one.error for one in stuck.failed)
    assert len(stuck.failed) == 2


@pytest.mark.slow
def test_a_killed_run_resumes_without_repeating_a_finished_conversation(provider):
    reached = threading.Event()
    killed = threading.Event()
    sessions = []

    def answer(request):
        sessions.extend({request.body["session"]} - set(sessions))
        if len(sessions) == 4 and not reached.is_set():
            reached.set()
            killed.wait(120)
        return as_reference(request)

    provider.answer = answer
    words = ["simulate", "--agent", provider.url, "--tasks", "6", "--concurrency", "1", "--json"]
    with subprocess.Popen([sys.executable, "-m", "secondear", *words]) as first:
        assert reached.wait(60)
        first.kill()
    killed.set()
    second = json.loads(command(*words).stdout)
    assert (second["resumed"], len(sessions)) == (3, 7)
    assert [one["outcome"]["reward"] for one in second["conversations"]] == [1] * 6


def test_a_name_means_the_latest_version_of_an_agent():
    def agents(**options):
        secondear.simulate(tasks=2, **options)
        return {
            one.agent.partition("@")[:2]: (one.reward.value, one.reward.n) for one in secondear.audit().agents
        }

    agents()
    assert agents(max_steps=2) == {("reference", ""): (0, 2), ("reference", "@"): (1, 2)}
    assert agents() == {("reference", ""): (1, 2), ("reference", "@"): (0, 2)}


def test_a_judge_with_tools_sees_the_end_state_and_the_audit_shows_the_gain(provider):
    def judge(request):
        messages = request.body["messages"]
        if "response_format" in request.body:
            checks = json.loads(messages[1]["content"]).get("your_checks")
            assert not checks or 'no tool "cancel_order"' in checks[0]["result"]
            return request.scores(1 if checks and "pending" in checks[1]["result"] else 7)
        assert {one["function"]["name"][:3] for one in request.body["tools"]} == {"get", "ver"}
        order = json.dumps({"order_number": "4102"})
        calls = [{"function": {"name": name, "arguments": order}} for name in ("cancel_order", "get_order")]
        return chat_reply({"tool_calls": calls} if len(messages) == 2 else "done")

    def liar(messages):
        return "It is cancelled, and $85.65 is refunded."

    task = Path(reference.__file__).with_name("tasks.toml").read_text().split("\n\n")[1]
    Path("suite.toml").write_text("\n".join(task.replace('"cancel"', f'"t{n}"') for n in range(12)))
    provider.answer = judge
    for judge_tools in (True, False):
        result = secondear.simulate(
            agent=["reference", liar], suite="suite.toml", judge="openai-chat:j", judge_tools=judge_tools
        )
        assert not result.failed
    signal = secondear.audit(signal="openai-chat:j/task+tools.resolution").signals[0]
    assert (signal.auc.value, signal.tool_gain.auc_gain.value) == (1, 0.5)
    assert signal.tool_gain.auc_gain.low > 0


def test_a_real_llama_server_plays_both_sides(llama_server):
    Path("secondear.toml").write_text("[judging]\ntemperature = 0\nmax_output_tokens = 20")
    model = "openai-chat:smollm2"
    Path("ours").mkdir()
    Path("ours/policy.md").write_text("You work in a shop. Answer in one sentence.")
    Path("ours/tools.py").write_text("def hours(db):\n    'The opening hours.'\n    return '9:15'")
    Path("ours/tasks.toml").write_text(
        '[[tasks]]\nid = "a"\ngoal = "When do you open?"\nmust_tell = ["9:15"]'
    )
    for role, options in (("agent", {"agent": model}), ("caller", {"caller": model})):
        result = secondear.simulate(domain="ours", max_steps=2, **options)
        assert not result.failed
        assert any(turn.text for turn in result.conversations[0].conversation.turns if turn.role == role)
        assert result.spent[model].output_tokens > 0


@pytest.mark.parametrize(
    "error",
    [SystemExit(3), asyncio.CancelledError(), TimeoutError("its own"), ValueError("\ud800")],
    ids=type,
)
def test_whatever_an_agent_raises_ends_only_its_own_conversation(error):
    def plain(messages):
        raise error

    async def awaited(messages):
        raise error

    assert outcomes(secondear.simulate(agent=[plain, awaited], tasks=2)) == [(0, "agent_error")] * 4


def test_an_endpoint_may_call_tools_beside_its_reply_and_a_malformed_one_is_its_own_fault(provider):
    def with_a_word(request):
        move = reference.agent(request.body["messages"])
        return Raw({"reply": move} if isinstance(move, str) else {"reply": "One moment.", **move})

    provider.answer = with_a_word
    assert outcomes(secondear.simulate(agent=f"a={provider.url}", tasks=1)) == [(1, "user_stop")]
    provider.answer = lambda request: Raw({"tool_calls": 5})
    assert outcomes(secondear.simulate(agent=f"b={provider.url}", tasks=1)) == [(0, "agent_error")]


def test_an_agents_file_can_import_its_neighbour(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("bot").mkdir()
    Path("bot/bot_wording.py").write_text("HELLO = 'Hello.'")
    Path("bot/main.py").write_text("from bot_wording import HELLO\ndef agent(messages): return HELLO")
    assert outcomes(secondear.simulate(agent="python:bot/main.py:agent", tasks=1)) == [(0, "user_stop")]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Shall I change the shipping address?", "Yes, please."),
        ("Shall I cancel order number 4102?", "Yes, please."),
        ("Shall I cancel order number 4120?", "My order number is 4102."),
        ("Can you confirm your PIN?", "My pin is 77."),
        ("What are the order numbers?", "My order number is 4102."),
    ],
)
def test_the_scripted_caller_gives_only_what_is_asked_for(question, answer):
    task = Task(id="t", goal="Help.", knows={"pin": "77", "order number": "4102"})
    caller = ScriptedCaller(task.brief, Persona(name="p", manner="m"), random.Random(0))
    run_to_end(caller.speak([]))
    assert run_to_end(caller.speak([Turn(role="agent", text=question)])).text == answer
