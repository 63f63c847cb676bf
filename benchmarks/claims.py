"""Wrong read-backs, invented arguments and unbacked claims on public conversations, and what they cost.

With `--show`, it prints every finding, to be read.
"""

import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from scipy.stats import binomtest

from benchmarks.corpus import DATA
from secondear.formats.tables import TableOptions
from secondear.pipeline.jobs import Scoring
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.pipeline.sources import Sources
from secondear.records.conversation import Conversation, ToolCall, Turn
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Selection
from secondear.workspace import Workspace

METRICS = ("wrong_readbacks", "invented_arguments", "unbacked_claims")
_TIMED_METRICS = {*METRICS, "misheard_values"}


def share(count: int, total: int) -> str:
    if not total:
        return "missing"
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return f"{count} of {total:,} ({low:.1%} to {high:.1%})"


def eva_turn(event: dict) -> Turn:
    if "utterance" in event:
        return Turn(role="agent" if "agent" in event["event_type"] else "caller", text=event["utterance"])
    if "params" in event:
        call = ToolCall(name=event["tool_name"], arguments=json.dumps(event["params"]))
        return Turn(role="agent", text="", tool_calls=(call,))
    return Turn(role="tool", text=json.dumps(event["response"]), error=event["status"] == "error")


def eva() -> Iterator[tuple[str, list[Conversation]]]:
    """Every second record of each class was set aside before the checks were written."""
    records = [json.loads(line) for line in (DATA / "eva/faithfulness.jsonl").read_text().splitlines()]
    classes = {
        "fabricated": [r for r in records if "fabricating_tool_parameters" in (r["failure_mode"] or [])],
        "faithful": [r for r in records if int(r["expected_rating"]) == 3],
    }
    for name, members in classes.items():
        calls = [
            Conversation(id=str(r["id"]), source="eva", turns=tuple(map(eva_turn, r["trace"])))
            for r in members
        ]
        yield f"eva, {name}, seen", calls[::2]
        yield f"eva, {name}, set aside", calls[1::2]


def read(space: Workspace, *paths: Path) -> list[Conversation]:
    incoming = Sources(list(map(str, paths)), space.settings, TableOptions()).incoming(space, Selection())
    return [item for page in incoming.pages for item in page if isinstance(item, Conversation)]


def scored(scoring: Scoring, conversation: Conversation) -> ScoredConversation:
    return scoring.job(conversation, ()).done().scored


def print_row(name: str, scoring: Scoring, conversations: list[Conversation]) -> None:
    logs_tools = any(each.records_tools for each in conversations)
    checked, flagged = Counter(), Counter()
    for conversation in conversations:
        result = scored(scoring, replace(conversation, source_records_tools=logs_tools))
        for score in result.measures:
            checked[score.metric] += score.value is not None
            flagged[score.metric] += bool(score.value)
            if "--show" in sys.argv:
                for moment in score.moments:
                    print(f"    {conversation.id}, turn {moment.turn}, {moment.kind}: {moment.quotes}")
    print(f"| {name} | {' | '.join(share(flagged[metric], checked[metric]) for metric in METRICS)} |")


def cpu_ms(scoring: Scoring, chats: list[tuple[Turn, ...]]) -> float:
    """Each chat is scored once, so that no cache of texts helps."""
    conversations = [
        Conversation(id="chat", source="chats", language="en", turns=turns, source_records_tools=True)
        for turns in chats
    ]
    start = time.process_time()
    for conversation in conversations:
        scored(scoring, conversation)
    return 1000 * (time.process_time() - start) / len(chats)


def print_times(name: str, scoring: Scoring, conversations: list[Conversation]) -> None:
    turns = [turn for each in conversations for turn in each.turns if turn.role != "system"][:12_000]
    for size in (20, 200, 2000):
        chats = [tuple(turns[start : start + size]) for start in range(0, len(turns) - size + 1, size)]
        print(f"| {name} | {size:,} | {len(chats)} | {20 * cpu_ms(scoring, chats) / size:.2f} |")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        space = Workspace(Path(folder))
        everything = Pipeline.of(space, ScoringOptions(hears_audio=False)).scoring

        def only(metrics: set[str]) -> Scoring:
            scorers = [s for s in everything.scorers if metrics & {m.name for m in s.source.metrics}]
            return replace(everything, scorers=scorers)

        sets = dict(eva())
        for agent in ("base", "tuned"):
            sets[f"tau2, {agent}"] = read(space, *sorted(DATA.glob(f"tau2/results/{agent}-*.json")))
        sets["tau-bench"] = read(space, DATA / "tau-bench/gpt-4o-airline.json")
        sets["star"] = read(space, DATA / "star/dialogues.jsonl")
        print(f"| Conversations flagged (95% interval) | {' | '.join(METRICS)} |\n|---|---|---|---|")
        for name, conversations in sets.items():
            print_row(name, only({*METRICS}), conversations)
        print("\n| Turns from | Turns in a chat | Chats | CPU ms for 20 turns |\n|---|---|---|---|")
        for name in ("star", "tau2, base"):
            print_times(name, only(_TIMED_METRICS), sets[name])


if __name__ == "__main__":
    main()
