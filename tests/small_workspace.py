"""A small synthetic workspace, and the commands that people run on one all day."""

import json
import random
from pathlib import Path

SET_UP_COMMANDS = (("run", "chats.jsonl"), ("import", "ratings.csv", "--rubric=task"))
EVERYDAY_COMMANDS = (
    ("gate", "--baseline=v1", "--candidate=v2", "--metric=turns", "--better=lower", "--margin=2"),
    ("validate",),
    ("run", "chats.jsonl"),
)


def write_inputs(folder: Path, count: int) -> None:
    """Writes chats with two agents, and the ratings of two people and a judge."""
    generator = random.Random(0)
    chats = []
    ratings = ["conversation,rater,rater_kind,dimension,score"]
    for number in range(count):
        messages = []
        for turn in range(generator.randint(2, 4)):
            messages.append({"role": "user", "content": f"Where is part {turn} of my order {number}?"})
            messages.append({"role": "assistant", "content": f"Part {turn} will be with you on Friday."})
        chats.append(
            json.dumps({"id": f"chat-{number}", "agent": f"v{number % 2 + 1}", "messages": messages})
        )
        quality = generator.randint(2, 4)
        for rater, kind in (("ann", "human"), ("ben", "human"), ("model", "judge")):
            score = quality + generator.choice((-1, 0, 0, 1))
            ratings.append(f"chat-{number},{rater},{kind},resolution,{score}")
    (folder / "chats.jsonl").write_text("\n".join(chats))
    (folder / "ratings.csv").write_text("\n".join(ratings))
