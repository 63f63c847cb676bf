"""Prints the CPU ms that scoring takes for each 20 turns. benchmarks.claims runs it on two releases."""

import json
import sys
import tempfile
import time
from dataclasses import fields
from pathlib import Path

from secondear.pipeline.jobs import Scoring
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.records.conversation import Conversation, ToolCall, Turn
from secondear.workspace import Workspace

_WARM_UP_TURNS = 20


def turn_of(row: dict) -> Turn:
    calls = tuple(ToolCall(**call) for call in row["tool_calls"])
    return Turn(**{key: row[key] for key in ("role", "text", "tool_call_id", "error")}, tool_calls=calls)


def cpu_ms(scoring: Scoring, turns: list[Turn], size: int) -> float:
    """No chat states its language, so detection is counted."""
    known = {field.name for field in fields(Conversation)}
    logs_tools = {"source_records_tools": True} if "source_records_tools" in known else {}
    chats = [
        Conversation(id="chat", source="chats", turns=tuple(turns[start : start + size]), **logs_tools)
        for start in range(0, len(turns) - size + 1, size)
    ]
    start_s = time.process_time()
    for chat in chats:
        scoring.job(chat, ()).done()
    return 1000 * (time.process_time() - start_s) / len(chats) * 20 / size


def main() -> None:
    times = {}
    with tempfile.TemporaryDirectory() as folder:
        scoring = Pipeline.of(Workspace(Path(folder)), ScoringOptions(hears_audio=False)).scoring
        for name, rows in json.loads(Path(sys.argv[1]).read_text()).items():
            turns = list(map(turn_of, rows))
            cpu_ms(scoring, turns[:_WARM_UP_TURNS], _WARM_UP_TURNS)
            times[name] = {size: cpu_ms(scoring, turns[_WARM_UP_TURNS:], size) for size in (20, 2000)}
    print(json.dumps(times))


if __name__ == "__main__":
    main()
