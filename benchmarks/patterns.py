"""The word patterns against people's labels: `python -m benchmarks.patterns [tuning]`

Records whose id has an odd CRC-32 are held out. To measure an older checkout, put its `src` on PYTHONPATH.
"""

import json
import sys
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpus import DATA
from secondear.audio.recording import Recording
from secondear.formats.pattern_files import read_languages
from secondear.records.conversation import ROLES, Conversation, ToolCall, Turn
from secondear.records.scored import ScoredConversation
from secondear.scorers.scorer import Subject
from secondear.scorers.text import TextMeasures
from secondear.stats import intervals

METRICS = ("perceived_errors", "repeated_requests", "agent_loops")
REPETITION = ("redundant_statements", "repetitive", "asking_same", "information_loss", "forgetting")


def records(name: str) -> Iterator[dict[str, Any]]:
    remainder = 0 if "tuning" in sys.argv else 1
    for line in (DATA / name).read_text().splitlines():
        record = json.loads(line)
        if zlib.crc32(str(record["id"]).encode()) % 2 == remainder:
            yield record


def eva() -> Iterator[tuple[str, list[Turn]]]:
    for record in records("eva/conversation_progression.jsonl"):
        turns = []
        for event in record["trace"]:
            if "utterance" in event:
                turns.append(Turn.plain(ROLES[event["event_type"].split("_")[0]], event["utterance"]))
            elif event["event_type"] == "tool_call":
                call = ToolCall(name=event["tool_name"], arguments=json.dumps(event["params"]))
                turns.append(Turn(role="agent", text="", tool_calls=(call,)))
        if record["expected_rating"] == 3:
            yield "eva, rated clean", turns
        elif any(mode in str(record["failure_mode"]) for mode in REPETITION):
            yield "eva, repeats or forgets", turns


def star() -> Iterator[tuple[str, list[Turn]]]:
    for record in records("star/dialogues.jsonl"):
        turns = [Turn.plain(ROLES[m["role"]], m.get("content") or "") for m in record["messages"]]
        answers = record["metadata"]
        if answers["agent_helpful"] is False:
            yield "star, agent not helpful", turns
        elif answers["agent_helpful"] and answers["user_annoyed"] is False:
            yield "star, helpful and not annoyed", turns


def main() -> None:
    scorer = TextMeasures(read_languages(Path("no such folder")))
    groups: dict[str, list[dict[str, float | None]]] = {}
    chats = [*eva(), *star()]
    started_s = time.process_time()
    for group, turns in chats:
        scored = ScoredConversation(conversation=Conversation(id="", source="", turns=tuple(turns)))
        assessment = scorer.assess(Subject(scored=scored, recording=Recording(())), "")
        groups.setdefault(group, []).append({score.metric: score.value for score in assessment.scores})
    print(f"{1000 * (time.process_time() - started_s) / len(chats):.2f} ms of CPU a chat")
    for group, rows in sorted(groups.items()):
        skipped = sum(row["perceived_errors"] is None for row in rows)
        print(f"{group}: {len(rows)} conversations, {skipped} skipped for language")
        for metric in METRICS:
            flags = np.array([bool(row[metric]) for row in rows], float)
            share = intervals.share(flags)
            print(f"  {metric}: {flags.sum():.0f}, {share.value:.1%} ({share.low:.1%} to {share.high:.1%})")


if __name__ == "__main__":
    main()
