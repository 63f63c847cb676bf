"""How well `problems` finds failures planted in `star` chats, and how often it finds some where none are.

`python -m benchmarks.problems speed` times the grouping of 100,000 conversations.
"""

import json
import resource
import sys
import time
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from random import Random

from benchmarks.corpus import DATA
from secondear.features.problems.analysis.cases import Case, case_of
from secondear.features.problems.analysis.grouping import Group, group_cases
from secondear.features.problems.analysis.phrases import THEMES
from secondear.records.conversation import ROLES, Conversation, Outcome, Turn
from secondear.records.scored import ScoredConversation

SETS = tomllib.loads(Path(__file__).with_name("problem_wordings.toml").read_text(encoding="utf-8"))
NAMES = ("Ann", "Ben", "Chloe", "Dev", "Emil", "Fay", "Gus", "Hana")
TARGET = 0.7


@cache
def star() -> list[dict]:
    with (DATA / "star/dialogues.jsonl").open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def case(key: str, chat: dict, failed: bool, random: Random, wording: str = "") -> Case:
    turns = [Turn.plain(ROLES[message["role"]], message["content"]) for message in chat["messages"]]
    place = random.randint(min(2, len(turns)), len(turns))
    filled = wording.format(n=random.randrange(10**5), name=random.choice(NAMES))
    for part in reversed(filled.split("|") if wording else []):
        role, _, text = part.partition(":") if part.startswith(("caller:", "tool:")) else ("agent", "", part)
        turns.insert(place, Turn.plain(ROLES[role], text))
    outcome = Outcome(reward=0 if failed else 1)
    conversation = Conversation(key=key, id=key, source="star", turns=tuple(turns), outcome=outcome)
    return case_of(ScoredConversation(conversation=conversation))


def planted(
    kinds: dict[str, list[str]], chats: Iterable[dict], failures: int, random: Random
) -> tuple[list[Case], dict[str, set[str]]]:
    truth: dict[str, set[str]] = {kind: set() for kind in kinds}
    cases = []
    for number, chat in enumerate(chats):
        wording = ""
        if number < failures:
            kind = random.choice(list(kinds))
            truth[kind].add(str(number))
            wording = random.choice(kinds[kind])
        cases.append(case(str(number), chat, number < failures, random, wording))
    return cases, truth


def overlaps(groups: list[Group], truth: dict[str, set[str]]) -> dict[str, float]:
    """Returns each kind's Jaccard index with the group that fits it best."""
    found = [{member.key for member in group.members} for group in groups]
    return {
        kind: max((len(keys & group) / len(keys | group) for group in found), default=0.0)
        for kind, keys in truth.items()
    }


def recovery(name: str, runs: int = 6) -> None:
    scores = []
    for seed in range(runs):
        random = Random(f"{name} {seed}")
        kinds = dict(random.sample(list(SETS[name].items()), 3 + seed % 3))
        cases, truth = planted(kinds, random.sample(star(), 600), 150, random)
        scores.append(list(overlaps(group_cases(cases), truth).values()))
    every = [score for run in scores for score in run]
    print(
        f"{name}: {sum(score >= TARGET for score in every)} of {len(every)} kinds, "
        f"all kinds in {sum(min(run) >= TARGET for run in scores)} of {runs} runs, "
        f"mean Jaccard {sum(every) / len(every):.2f}",
        flush=True,
    )


def false_alarms(runs: int, by_topic: bool) -> None:
    """By topic, 80% of the chats of three tasks fail and 10% of the rest, with nothing in their words."""
    alarms = 0
    tasks = sorted({str(chat["metadata"].get("task")) for chat in star()})
    for seed in range(runs):
        random = Random(seed)
        hard = random.sample(tasks, 3)
        cases = []
        for number, chat in enumerate(random.sample(star(), 600)):
            rate = 0.25
            if by_topic:
                rate = 0.8 if chat["metadata"].get("task") in hard else 0.1
            cases.append(case(str(number), chat, random.random() < rate, random))
        alarms += bool(group_cases(cases))
    print(f"Failures {'by topic' if by_topic else 'at random'}: a group in {alarms} of {runs}", flush=True)


def speed() -> None:
    random = Random(0)
    star()
    started = time.perf_counter()
    # A number in each turn makes every text new, so that neither caches nor shared strings flatter it.
    chats = (
        {"messages": [turn | {"content": f"{turn['content']} {number}"} for turn in chat["messages"]]}
        for number, chat in enumerate(random.choices(star(), k=100_000))
    )
    cases, truth = planted(SETS["tuning_mixed"], chats, 10_000, random)
    made = time.perf_counter()
    groups = group_cases(cases)
    print(
        f"Making the cases took {made - started:.0f} s and grouping {time.perf_counter() - made:.0f} s, "
        f"in {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB. {len(groups)} groups; "
        f"the least Jaccard index is {min(overlaps(groups, truth).values()):.2f}."
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["speed"]:
        speed()
    else:
        for name in SETS:
            recovery(name)
        false_alarms(60, by_topic=False)
        false_alarms(20, by_topic=True)
        print("Without the built-in themes:")
        THEMES.clear()
        for name in SETS:
            if not name.startswith("tuning"):
                recovery(name)
