"""How far a model that answers our prompts agrees with the labels of eva and the rewards of tau2-bench.

    python -m benchmarks.model_answered write FOLDER --part first
    python -m benchmarks.model_answered read FOLDER --part first

`write` makes FOLDER/PART/requests/RUBRIC.jsonl. Have a model answer each into
FOLDER/PART/replies/RUBRIC.jsonl, in OpenAI's batch form. No label is ever written to FOLDER.
"""

import argparse
import json
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpus import DATA
from secondear.records.fingerprint import fingerprint
from secondear.records.score import Score
from secondear.stats.intervals import wilson
from secondear.stats.kappa import Kappas
from secondear.workspace import Workspace

PARTS = ("first", "second")
SETS = {
    "faithfulness": "faithfulness",
    "progression": "conversation_progression",
    "brevity": "conciseness",
    "outcome": "tau2",
    "task": "tau2",
}
_SEED = 0
_RECORDS_A_PART = 20
_SEEN_RECORDS = 5  # the first of each eva set were read while the rubrics were written
_LONGEST_TAU_CHARACTERS = 30_000
_GOOD_OUTCOMES = ("resolved", "rightly_refused")
_LEAST_GOOD_RESOLUTION = 6  # "every part was done correctly"
_RESAMPLES = 2000


@dataclass(frozen=True)
class Record:
    chat: dict[str, Any]
    label: int


def record_of(
    name: str, key: object, label: int, messages: list[dict[str, Any]], **attributes: str
) -> Record:
    return Record({"id": fingerprint(_SEED, name, key)[:12], "messages": messages, **attributes}, label)


def tool_call(id: str, name: str, arguments: object) -> dict[str, Any]:
    return {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def eva_messages(row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if now := row.get("current_date_time"):
        yield {"role": "system", "content": f"The date and time: {now}"}
    unanswered: list[str] = []
    for number, event in enumerate(row["trace"]):
        match event["event_type"]:
            case "tool_call":
                unanswered.append(f"call_{number}")
                call = tool_call(unanswered[-1], event["tool_name"], event["params"])
                yield {"role": "assistant", "content": None, "tool_calls": [call]}
            case "tool_response":
                call_id = unanswered.pop(0) if unanswered else None
                yield {"role": "tool", "tool_call_id": call_id, "content": json.dumps(event["response"])}
            case kind:
                role = "user" if kind == "user_utterance" else "assistant"
                yield {"role": role, "content": event["utterance"]}


def eva_records(name: str) -> Iterator[Record]:
    """Leaves out records that eva marks as invalid. A conversation is as concise as its worst turn."""
    for line in (DATA / "eva" / f"{name}.jsonl").read_text("utf-8").splitlines()[_SEEN_RECORDS:]:
        row = json.loads(line)
        if turns := row.get("conv_turns"):
            ratings = [int(turn["expected_rating"]) for turn in turns if turn.get("expected_rating")]
            messages = [{"role": turn["role"], "content": turn["content"]} for turn in turns]
            yield record_of(name, row["id"], min(ratings), messages)
        elif not row.get("invalid"):
            yield record_of(name, row["id"], int(row["expected_rating"]), list(eva_messages(row)))


def tau_message(message: dict[str, Any]) -> dict[str, Any]:
    plain = {"role": message["role"], "content": message.get("content")}
    if calls := message.get("tool_calls"):
        plain["tool_calls"] = [tool_call(call["id"], call["name"], call["arguments"]) for call in calls]
    if message["role"] == "tool":
        plain["tool_call_id"] = message["id"]
    return plain


def tau_records() -> Iterator[Record]:
    """One short run of each task, so that the parts share none. Failures are scarce, so they come first."""
    by_task: dict[tuple[str, str], list[Record]] = {}
    for path in sorted((DATA / "tau2" / "results").glob("*.json")):
        results = json.loads(path.read_text("utf-8"))
        environment = results["info"]["environment_info"]
        scenarios = {task["id"]: task["user_scenario"]["instructions"] for task in results["tasks"]}
        for run in results["simulations"]:
            messages = [{"role": "system", "content": environment["policy"]}]
            messages += map(tau_message, run["messages"])
            if len(json.dumps(messages)) > _LONGEST_TAU_CHARACTERS:
                continue
            scenario = scenarios[run["task_id"]]
            parts = ("reason_for_call", "known_info", "unknown_info", "task_instructions")
            goal = "\n".join(filter(None, map(scenario.get, parts)))
            succeeded = int(run["reward_info"]["reward"] == 1)
            record = record_of("tau2", (path.name, run["id"]), succeeded, messages, goal=goal)
            by_task.setdefault((environment["domain_name"], run["task_id"]), []).append(record)
    for runs in by_task.values():
        yield min(runs, key=lambda record: (record.label, record.chat["id"]))


def sample(name: str, part: str) -> list[Record]:
    """The parts take alternate records of one seeded order. Up to half of tau2's are failures."""
    records = list(tau_records() if name == "tau2" else eva_records(name))
    random.Random(_SEED).shuffle(records)
    if name == "tau2":
        failures = [record for record in records if not record.label][:_RECORDS_A_PART]
        records = failures + [record for record in records if record.label]
    chosen = records[PARTS.index(part) :: len(PARTS)][:_RECORDS_A_PART]
    return sorted(chosen, key=lambda record: record.chat["id"])  # the order must not tell the label


def run_judge(folder: Path, rubric: str, model: str, option: str, file: Path) -> None:
    command = [sys.executable, "-m", "secondear", "run", str(folder / "chats" / f"{rubric}.jsonl")]
    command += ["--judge", model, "--rubric", rubric, option, str(file)]
    command += ["--workspace", str(folder / "workspaces" / rubric)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{rubric}: the run ended with code {done.returncode}.\n{done.stderr}", file=sys.stderr)
    if done.returncode > 1 and option == "--requests":
        sys.exit(done.returncode)


def write(folder: Path, rubric: str, model: str, records: Sequence[Record]) -> None:
    for name in ("chats", "requests", "replies", "workspaces"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    lines = (json.dumps(record.chat) + "\n" for record in records)
    (folder / "chats" / f"{rubric}.jsonl").write_text("".join(lines), "utf-8")
    requests = folder / "requests" / f"{rubric}.jsonl"
    run_judge(folder, rubric, model, "--requests", requests)
    print(f"{requests}: {len(records)} conversations")


def share(count: int, total: int) -> str:
    low, high = wilson(count / total, total)
    return f"{count} of {total}, {count / total:.0%} ({low:.0%} to {high:.0%})"


def print_agreement(title: str, pairs: Sequence[tuple[int, int]], points: int) -> None:
    """Each pair is a label and an answer, counted from 0. Kappa's interval is a percentile bootstrap."""
    n = len(pairs)
    if not n:
        print(f"  {title}: missing, as there is no answer")
        return
    labels, answers = np.array(pairs).T
    print(f"  {title}: {share(int((labels == answers).sum()), n)}")
    print(f"    always giving the commonest label: {share(int(np.bincount(labels).max()), n)}")
    kappas = Kappas(np.arange(n), labels, answers, n, points)
    weighted = kappas(np.ones((n, 1)))[1, 0]
    if np.isnan(weighted):
        print("    kappa: missing, as all labels and answers are the same")
        return
    weights = np.random.default_rng(_SEED).multinomial(n, np.full(n, 1 / n), _RESAMPLES).T.astype(float)
    low, high = np.nanpercentile(kappas(weights)[1], [2.5, 97.5])
    name = "kappa" if points == 2 else "quadratically weighted kappa"
    print(f"    {name}: {weighted:.2f} ({low:.2f} to {high:.2f})")


def read(folder: Path, rubric: str, model: str, records: Sequence[Record], show: bool) -> None:
    replies = folder / "replies" / f"{rubric}.jsonl"
    if not replies.is_file():
        print(f"{rubric}: missing, as there is no {replies}")
        return
    run_judge(folder, rubric, model, "--replies", replies)
    metric = "resolution" if rubric == "task" else rubric
    scores: dict[str, Score] = {
        scored.conversation.id: score
        for scored in Workspace(folder / "workspaces" / rubric).all_scored()
        for assessment in scored.assessments
        if assessment.source.name == f"{model}/{rubric}"
        for score in assessment.scores
        if score.metric == metric and score.status == "scored"
    }
    answered = [
        (record.label, scores[record.chat["id"]]) for record in records if record.chat["id"] in scores
    ]
    print(f"{rubric}, model-answered: {len(answered)} of {len(records)} have an answer; 95% intervals")
    if rubric == "outcome":
        pairs = [(label, int(score.answer in _GOOD_OUTCOMES)) for label, score in answered]
        print_agreement("resolved or rightly refused, against the reward", pairs, 2)
        kept = [
            pair for pair, (_, score) in zip(pairs, answered, strict=True) if score.answer != "transferred"
        ]
        print_agreement("the same without transfers, which may be right or wrong", kept, 2)
    elif rubric == "task":
        pairs = [(label, int(score.value >= _LEAST_GOOD_RESOLUTION)) for label, score in answered]
        print_agreement(f"resolution of {_LEAST_GOOD_RESOLUTION} or more, against the reward", pairs, 2)
    else:
        print_agreement("the same rating", [(label - 1, int(s.value) - 1) for label, s in answered], 3)
    table = Counter((label, score.answer or f"{score.value:g}") for label, score in answered)
    for (label, answer), count in sorted(table.items()):
        print(f"  label {label}, answer {answer}: {count}")
    if show:
        for record in records:
            if score := scores.get(record.chat["id"]):
                answer = score.answer or score.value
                print(f"  {record.chat['id']}: label {record.label}, answer {answer}. {score.reason}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=("write", "read"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=PARTS, required=True)
    parser.add_argument("--rubric", choices=list(SETS), action="append", help="Default: all of them.")
    parser.add_argument("--judge", default="openai-chat:elsewhere")
    parser.add_argument("--show", action="store_true", help="Print each label, answer and reason.")
    options = parser.parse_args()
    folder = options.folder / options.part
    for rubric in options.rubric or SETS:
        records = sample(SETS[rubric], options.part)
        if options.step == "write":
            write(folder, rubric, options.judge, records)
        else:
            read(folder, rubric, options.judge, records, options.show)


if __name__ == "__main__":
    main()
