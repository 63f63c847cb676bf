"""`improve` on eva's conversation_progression labels, with a model that answers through files.

    python -m benchmarks.model_improved PRIVATE EXCHANGE

Each call reads the newest EXCHANGE/replies-N.jsonl, and writes the next EXCHANGE/requests-N.jsonl. The
labels stay in PRIVATE, which the model must not read. Round 2 shows labels of the tuning part, and later
rounds those of the examples, so have each round answered in a fresh context.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import secondear
from benchmarks.model_answered import eva_records


def set_up(folder: Path) -> None:
    records = sorted(eva_records("conversation_progression"), key=lambda record: record.chat["id"])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "chats.jsonl").write_text("".join(json.dumps(r.chat) + "\n" for r in records), "utf-8")
    rows = (f"{record.chat['id']},eva,progression,{record.label}\n" for record in records)
    (folder / "labels.csv").write_text("item,rater,dimension,score\n" + "".join(rows), "utf-8")
    secondear.import_data(folder / "chats.jsonl", workspace=folder / "workspace")
    secondear.import_data(folder / "labels.csv", rubric="progression", workspace=folder / "workspace")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("private", type=Path)
    parser.add_argument("exchange", type=Path)
    parser.add_argument("--judge", default="openai-chat:elsewhere")
    parser.add_argument("--candidates", default="2")
    options = parser.parse_args()
    if not (options.private / "workspace").exists():
        set_up(options.private)
    answered = len(list(options.exchange.glob("replies-*.jsonl")))
    command = [sys.executable, "-m", "secondear", "improve", "--judge", options.judge]
    command += ["--rubric", "progression", "--candidates", options.candidates]
    command += ["--workspace", options.private / "workspace", "--out", options.private / "improved.toml"]
    command += ["--requests", options.exchange / f"requests-{answered + 1}.jsonl"]
    if answered:
        command += ["--replies", options.exchange / f"replies-{answered}.jsonl"]
    sys.exit(subprocess.run(command, check=False).returncode)


if __name__ == "__main__":
    main()
