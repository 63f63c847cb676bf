import pytest

import secondear
from secondear.records.errors import InputError
from tests.batch_provider import BatchHandler
from tests.provider import write_chats

JUDGES = [
    "openai:gpt-4o-mini",
    "openai-responses:gpt-4o-mini",
    "anthropic:claude-haiku-4-5",
    "google:gemini-2.5-flash",
]


@pytest.fixture
def server(provider):
    provider.RequestHandlerClass = BatchHandler
    provider.batches = []
    provider.deleted = []
    provider.expired = 0
    provider.loses_receipt = False
    return provider


def sizes(server):
    return [len(bodies) for _, bodies in server.batches]


@pytest.mark.slow
@pytest.mark.parametrize("judge", JUDGES)
def test_a_batch_whose_receipt_was_lost_is_found_and_only_its_gaps_are_sent_again(server, tmp_path, judge):
    server.loses_receipt = True
    server.expired = 1
    with pytest.raises(InputError, match="run the same command again"):
        secondear.run(write_chats(tmp_path / "chats.jsonl", 3), judge=judge, batch=True)
    server.loses_receipt = False
    result = secondear.run(judge=judge, batch=True)
    assert ["expired" in failure.error for failure in result.failed] == [True]
    assert result.plans[0].requests == 0
    assert server.deleted
    server.expired = 0
    assert not secondear.run(judge=judge, batch=True).failed
    assert sizes(server) == [3, 1]


def test_batches_are_confirmed_split_capped_and_half_price(server, tmp_path, monkeypatch):
    monkeypatch.setattr("secondear.llm.batch_api.BatchApi.most_requests", 2)
    chats = write_chats(tmp_path / "chats.jsonl", 5)
    with pytest.raises(InputError, match="Nothing was sent"):
        secondear.run(chats, judge=JUDGES[0], batch=True, confirm=lambda plans: False)
    assert len(secondear.run(judge=JUDGES[0], batch=True, max_cost=0).failed) == 5
    assert not server.batches
    usual = secondear.run(judge=JUDGES[0], dry_run=True).plans[0].usage.cost_usd
    result = secondear.run(judge=JUDGES[0], batch=True)
    assert sizes(server) == [2, 2, 1]
    assert result.plans[0].usage.cost_usd == pytest.approx(usual / 2)
    (bill,) = result.bills.values()
    assert bill.all_runs.cost_usd == pytest.approx(5 * (1000 * 0.15 + 100 * 0.6) / 1e6 / 2)


def test_vertex_is_refused(server, tmp_path):
    with pytest.raises(InputError, match="Cloud Storage"):
        secondear.run(write_chats(tmp_path / "c.jsonl", 1), judge="google-cloud:gemini-2.5-flash", batch=True)


def test_a_conversation_forgotten_while_its_batch_waits_gets_no_reply(server, tmp_path):
    server.loses_receipt = True
    with pytest.raises(InputError):
        secondear.run(write_chats(tmp_path / "chats.jsonl", 2), judge=JUDGES[0], batch=True)
    secondear.forget(["chat-0"])
    result = secondear.run(judge=JUDGES[0], batch=True)
    assert [bill.requests for bill in result.bills.values()] == [1]
    assert sizes(server) == [2]


def test_a_plain_run_leaves_waiting_requests_to_their_batch(server, tmp_path, caplog):
    server.loses_receipt = True
    with pytest.raises(InputError):
        secondear.run(write_chats(tmp_path / "chats.jsonl", 2), judge=JUDGES[0], batch=True)
    server.RequestHandlerClass = BatchHandler.__base__
    chats = write_chats(tmp_path / "chats.jsonl", 3)

    secondear.run(chats, judge=JUDGES[0], requests=tmp_path / "requests.jsonl")
    assert len((tmp_path / "requests.jsonl").read_text().splitlines()) == 1
    result = secondear.run(chats, judge=JUDGES[0])
    assert (len(server.requests), result.plans[0].requests, result.failed) == (1, 1, [])
    assert [check.conversations for check in result.summary.unchecked if "judge" in check.what] == [2]
    assert "has not yet judged 2 conversations" in caplog.text

    server.RequestHandlerClass = BatchHandler
    result = secondear.run(chats, judge=JUDGES[0], batch=True)
    assert [health.scored for health in result.summary.judge_health.values()] == [3]
    assert sizes(server) == [2]


def test_a_server_with_no_batch_api_holds_no_request_back(server, tmp_path):
    class NoBatches(BatchHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.answer("<html>Welcome</html>")

        def do_GET(self):
            self.answer({}, 404)

    class NotFound(NoBatches):
        def answer(self, *_):
            super().answer({}, 404)

    chats = write_chats(tmp_path / "chats.jsonl", 2)
    for handler, message in ((NoBatches, "cannot be read"), (NotFound, "leave out --batch")):
        server.RequestHandlerClass = handler
        with pytest.raises(InputError, match=message):
            secondear.run(chats, judge=JUDGES[0], batch=True)
    assert secondear.run(chats, judge=JUDGES[0], dry_run=True).plans[0].requests == 2
