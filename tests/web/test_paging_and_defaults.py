"""What the Review and Gates pages show first, on synthetic conversations."""

import json
import re
from pathlib import Path

import pytest

import secondear
from tests.provider import write_chats

pytestmark = pytest.mark.slow


def test_the_review_queue_is_shown_a_page_at_a_time(serve):
    call = {"id": "c1", "type": "function", "function": {"name": "cancel_order", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Please cancel my order."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "Error: the system is down"},
        {"role": "assistant", "content": "I have cancelled your order."},
    ]
    chats = (json.dumps({"id": f"chat{number}", "messages": messages}) for number in range(53))
    Path("chats.jsonl").write_text("\n".join(chats))
    secondear.run("chats.jsonl", judge="none", workers=1)
    server = serve()
    first, second, beyond = (server.admin.get(f"/review?hours=9&page={page}").text for page in (1, 2, 7))
    keys = [re.findall(r'POST /api/conversations/([^"]+)/review', html) for html in (first, second, beyond)]
    queued = [item.key for item in secondear.review(hours=9).items]
    assert keys == [queued[:50], queued[50:], queued[50:]] and len(queued) == 53
    assert '"?hours=9&amp;page=2">Next' in first and ">Next<" not in second


def test_the_version_that_started_earlier_is_the_baseline_though_it_came_later(serve):
    for agent, month in (("alpha", 3), ("beta", 2)):
        fields = {"agent": agent, "started_at": f"2026-0{month}-01T09:00:00Z"}
        write_chats(Path(f"{agent}.jsonl"), 2, lambda _, fields=fields: fields)
        secondear.run(f"{agent}.jsonl", judge="none")
    html = serve().admin.get("/gates").text
    assert re.findall(r'<option value="(alpha|beta)" selected', html) == ["beta", "alpha"]
