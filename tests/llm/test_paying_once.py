"""Only requests in flight are ever repeated: with two commands at once, a full disk, a kill or a forget."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sqlalchemy import text

import secondear
from secondear.domains.retail import reference
from secondear.records.errors import NotFound, StoreUnavailable
from secondear.store import replies, runs, trials
from secondear.workspace import Workspace
from tests.calls import command
from tests.forks import fork
from tests.provider import Raw, chat_reply, write_chats
from tests.server import eventually

JUDGE, AGENT, CALLER = "openai-chat:judge", "openai-chat:agent", "openai-chat:caller"
NO_QUOTA = Raw({"error": {"message": "insufficient_quota"}}, 429)


def count(table):
    with Workspace().database.reading() as db:
        return db.scalar(text(f"SELECT count(*) FROM {table}"))


def as_reference(request):
    return chat_reply(reference.agent(request.body["messages"]))


def twice_at_once(work, **options):
    """Neither sends anything until both have planned to do all the work."""
    planned = threading.Barrier(2)

    def confirm(_plans):
        planned.wait(30)
        return True

    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda _: work(confirm=confirm, **options), range(2)))


@pytest.mark.slow
def test_two_commands_at_once_ask_about_each_chat_once(provider, either_database):
    def answer(request):
        if request.number == 0:
            eventually(lambda: all("100 requests" in Path(f"{name}.log").read_text() for name in "ab"), 30)
        return request.scores()

    provider.answer = answer
    words = ["run", write_chats(Path("chats.jsonl"), 100), "--judge", JUDGE, "--json", "-y"]
    for name in "ab":
        Path(f"{name}.log").touch()
    processes = {name: fork(words, f"{name}.json", f"{name}.log") for name in "ab"}
    for name, process in processes.items():
        process.join()
        assert process.exitcode == 0, Path(f"{name}.log").read_text()
        chats = json.loads(Path(f"{name}.json").read_text())["conversations"]
        assert [bool(chat["judged"]) for chat in chats] == [True] * 100
    assert len(provider.requests) == count("replies") == 100


def test_two_threads_at_once_ask_about_each_chat_once(provider, either_database):
    secondear.import_data(write_chats(Path("chats.jsonl"), 20))
    before = count("assessments")
    results = twice_at_once(secondear.run, judge=JUDGE)
    assert sum(bill.requests for result in results for bill in result.bills.values()) == 20
    assert len(provider.requests) == count("assessments") - before == 20


def test_a_reply_that_cannot_be_stored_stops_the_buying(provider, monkeypatch):
    add_all = replies.add_all

    def add_until_full(db, paid_replies):
        if len(provider.requests) > 20:
            db.execute(text("PRAGMA max_page_count = 1"))
            db.execute(text("CREATE TABLE filler AS SELECT zeroblob(1000000)"))
        add_all(db, paid_replies)

    chats = write_chats(Path("chats.jsonl"), 100)
    with monkeypatch.context() as patch, pytest.raises(StoreUnavailable, match="Free some disk space"):
        patch.setattr(replies, "add_all", add_until_full)
        secondear.run(chats, judge=JUDGE, concurrency=4)
    assert not secondear.run(chats, judge=JUDGE).failed
    assert len(provider.requests) <= 100 + 4


def test_a_judges_look_ups_are_not_bought_again(provider):
    def answer(request):
        if "response_format" in request.body:
            return NO_QUOTA if request.number == 2 else request.scores()
        call = {"function": {"name": "get_order", "arguments": '{"order_number": "4102"}'}}
        return chat_reply({"tool_calls": [call]} if len(request.body["messages"]) == 2 else "done")

    provider.answer = answer
    assert secondear.simulate(tasks=1, judge=JUDGE, judge_tools=True).failed
    assert not secondear.simulate(tasks=1, judge=JUDGE, judge_tools=True).failed
    _, _, refused, again = provider.requests
    assert refused.body == again.body and "get_order" in again.text


@pytest.mark.slow
def test_a_killed_simulation_repeats_only_the_requests_in_flight(provider, either_database):
    in_flight, resume = threading.Semaphore(0), threading.Event()

    def answer(request):
        if len(request.body["messages"]) > 4 and not resume.is_set():
            in_flight.release()
            resume.wait(60)
        return as_reference(request)

    provider.answer = answer
    first = fork(["simulate", "--agent", AGENT, "--tasks", 4, "--concurrency", 4, "-y"], "out", "errors")
    try:
        assert all(in_flight.acquire(timeout=30) for _ in range(4))
    finally:
        first.kill()
        first.join()
        resume.set()
    result = secondear.simulate(agent=AGENT, tasks=4)
    conversations = [scored.conversation for scored in result.conversations]
    assert [conversation.outcome.reward for conversation in conversations] == [1] * 4
    steps = sum(turn.role == "agent" for conversation in conversations for turn in conversation.turns)
    assert (len(provider.requests), count("trial_replies")) == (steps + 4, 0)


def test_after_an_outage_the_caller_and_the_agent_go_on_where_they_stopped(provider):
    lines = ("Cancel order 4102.", "Customer number 2101, zip code 94110.", "Yes.", "Bye. [DONE]")

    def answer(request):
        if request.number == 6:
            return NO_QUOTA
        if request.body["model"] == "agent":
            return as_reference(request)
        return chat_reply(lines[sum(message["role"] == "assistant" for message in request.body["messages"])])

    provider.answer = answer
    assert secondear.simulate(agent=AGENT, caller=CALLER, tasks=1).failed
    result = secondear.simulate(agent=AGENT, caller=CALLER, tasks=1)
    assert result.conversations[0].conversation.outcome.reward == 1
    assert len({request.text for request in provider.requests}) == len(provider.requests) - 1
    assert sum(usage.input_tokens for usage in result.spent.values()) == 1000 * (len(provider.requests) - 7)


def test_kept_replies_hold_nothing_masked_and_are_forgotten_with_their_conversation(provider):
    Path("secondear.toml").write_text('mask = ["all"]')
    calls = [{"function": {"name": "get_order", "arguments": '{"order_number": "4102"}'}}]
    answers = [chat_reply({"content": said, "tool_calls": calls}) for said in ("Hello.", "ann@example.com")]
    answers.append(NO_QUOTA)
    provider.answer = lambda request: answers[request.number]
    [scored] = secondear.simulate(agent=AGENT, tasks=1).conversations
    with Workspace().database.reading() as db:
        kept = trials.replies_of(db, scored.conversation.key)
    assert [reply.text for reply in kept.values()] == ["Hello."]
    secondear.forget(scored.id)
    assert count("trial_replies") == 0


def test_two_simulations_at_once_play_each_conversation_once(provider):
    secondear.import_data(write_chats(Path("chats.jsonl"), 1))
    provider.answer = as_reference
    results = twice_at_once(secondear.simulate, agent=AGENT, tasks=4, concurrency=2)
    assert len({request.text for request in provider.requests}) == len(provider.requests)
    assert [len(result.conversations) for result in results] == [4, 4]
    assert sum(result.resumed for result in results) == 4


@pytest.mark.slow
@pytest.mark.parametrize("forgotten", [3, 6])
def test_what_is_forgotten_during_judging_is_not_sent_stored_or_shown(provider, either_database, forgotten):
    def answer(request):
        if "order 0?" in request.text:
            return request.scores("a secret")  # it fails, and its error may quote this
        if "order 1?" in request.text:
            secondear.forget([f"chat-{number}" for number in range(forgotten)])
            return request.scores().replace("the test", "a secret")
        return request.scores()

    provider.answer = answer
    done = command("run", write_chats(Path("chats.jsonl"), 6), "--judge", JUDGE, "--concurrency", 1, "-y")
    assert done.returncode == 0, done.stderr
    assert f"{forgotten} of the 6 conversations were forgotten" in done.stderr
    assert "secret" not in done.stdout + done.stderr
    assert not any("order 2?" in request.text for request in provider.requests)
    assert count("conversations") == count("replies") == 6 - forgotten
    assert not any(b"a secret" in path.read_bytes() for path in Path(".secondear").glob("*.*"))


def test_any_other_write_about_a_forgotten_conversation_names_the_cause(either_database):
    with pytest.raises(NotFound, match="forgotten"), Workspace().database.writing() as db:
        runs.add(db, runs.start(db), {0: "gone"})
