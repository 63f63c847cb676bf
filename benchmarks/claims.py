"""Wrong read-backs, invented arguments and unbacked claims on public conversations, and what they cost.

With `--show`, it prints every finding, to be read. With `--cpu`, it prints only the cost: that of all the
text scorers together, against the release that had no checks of the words.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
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
_ROOT = Path(__file__).parent.parent
_BEFORE_THE_CHECKS = "2912d57"
_TIMED_TURNS = 6020
_RUNS = 3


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


def cpu_ms(source: Path, turns_file: Path) -> dict[str, dict[str, float]]:
    """Times the package under `source` in a new process, so that it starts with empty caches."""
    command = [sys.executable, "-P", str(_ROOT / "benchmarks/text_cpu.py"), str(turns_file)]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)}))


def print_times(sets: dict[str, list[Conversation]], folder: Path) -> None:
    archive = subprocess.check_output(["git", "archive", _BEFORE_THE_CHECKS, "src"], cwd=_ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    turns = {
        name: [asdict(t) for each in conversations for t in each.turns if t.role != "system"][:_TIMED_TURNS]
        for name, conversations in sets.items()
    }
    turns_file = folder / "turns.json"
    turns_file.write_text(json.dumps(turns))
    runs = [[cpu_ms(root / "src", turns_file) for root in (folder, _ROOT)] for _ in range(_RUNS)]
    print("| Turns from | Turns in a chat | CPU ms per 20: before | Now | Added |\n|---|---|---|---|---|")
    for name, sizes in runs[0][0].items():
        for size in sizes:
            before, now = (min(run[side][name][size] for run in runs) for side in (0, 1))
            print(f"| {name} | {int(size):,} | {before:.2f} | {now:.2f} | {now - before:.2f} |")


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
        if "--cpu" not in sys.argv:
            print(f"| Conversations flagged (95% interval) | {' | '.join(METRICS)} |\n|---|---|---|---|")
            for name, conversations in sets.items():
                print_row(name, only({*METRICS}), conversations)
            print()
        print_times({name: sets[name] for name in ("star", "tau2, base")}, Path(folder))


if __name__ == "__main__":
    main()
