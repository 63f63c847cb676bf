import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import secondear
from secondear import InputError
from tests.features.challenges.test_challenge import answering, write_set

JUDGE = "openai-chat:judge"
AGENT = """
def reply(messages, tools, session):
    if messages[-1]["content"].endswith("1"):
        raise ValueError("it broke")
    return "Heard " + messages[-1]["content"]
"""


@pytest.mark.slow
def test_a_python_agent_is_graded_and_its_errors_are_listed(provider):
    provider.answer = answering(verdict=lambda goal, reply: "pass" if reply == "Heard Question 0" else "fail")
    Path("ours.py").write_text(AGENT)
    given = {"agent": "python:ours.py:reply", "judge": JUDGE}
    result = secondear.run_challenge(write_set(["a"], ["b"], ["c"]), **given)
    assert (result.apr.value, result.apr.n) == (0.5, 2)
    assert "it broke" in result.failed[0].error
    with pytest.raises(InputError, match="cannot hear audio"):
        secondear.run_challenge("set.jsonl", input="tts", **given)


def test_an_endpoint_is_asked_again_only_under_a_new_label(provider):
    provider.answer = answering()
    seen = []

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"reply": "An answer."}')

    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/chat"
        runs = [
            secondear.run_challenge(write_set(["ok"]), agent=agent, judge=JUDGE)
            for agent in (url, url, f"{url}#v2")
        ]
        server.shutdown()
    assert [(run.apr.value, len(run.warnings)) for run in runs] == [(1, 0), (1, 1), (1, 0)]
    assert [request["messages"][-1]["content"] for request in seen] == ["Question 0"] * 2
