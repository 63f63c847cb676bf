"""Small judges on real labels, and the cascade's promise in simulation."""

import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import secondear
from benchmarks.corpus import DATA
from secondear.features.distill.analysis.comparison import DistillResult
from secondear.records.conversation import Turn
from secondear.scorers.small import saved
from secondear.stats.cascade import Cases

_CALM = [f"word{number}" for number in range(300)]
_CROSS = [f"cross{number}" for number in range(12)]


def write_lines(path: Path, records: object) -> Path:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def star_split(folder: Path) -> tuple[Path, Path]:
    chats = [json.loads(line) for line in (DATA / "star/dialogues.jsonl").read_text().splitlines()]
    return tuple(
        write_lines(folder / name, (one for one in chats if (int(one["id"][5:]) % 5 == 0) == is_test))
        for name, is_test in (("train.jsonl", False), ("test.jsonl", True))
    )


def conture_turns() -> Iterator[dict]:
    """Each rated reply with what led to it. A dialogue stands as the user, so that it stays on one side."""
    for chat in json.loads((DATA / "conture/dialogues.json").read_text()):
        for number, turn in enumerate(chat["turns"]):
            said = (("user", turn["user"]), ("assistant", turn["chatbot"]))
            yield {
                "id": f"{chat['dialog_id']}-{number}",
                "messages": [{"role": role, "content": text.partition(":")[2]} for role, text in said],
                "metadata": {"user": str(chat["dialog_id"]), "impression": turn["overall impression"]},
            }


def synthetic_chats(count: int, seed: int, rate: float = 0.2) -> Iterator[dict]:
    """Annoyed callers use cross words more often, but not always and not only they."""
    chance = random.Random(seed)
    for number in range(count):
        annoyed = chance.random() < rate
        words = [
            chance.choice(_CROSS if chance.random() < (0.25 if annoyed else 0.03) else _CALM)
            for _ in range(16)
        ]
        messages = [{"role": "user", "content": " ".join(words)}, {"role": "assistant", "content": "Noted."}]
        yield {"id": f"{seed}-{number}", "messages": messages, "metadata": {"annoyed": annoyed}}


def fresh_loss(folder: Path, labels: int, seed: int, fresh: int) -> tuple[float, float, float]:
    """The cascade's loss, its misses and the share that it escalates, on chats that came later."""
    file = write_lines(folder / "labels.jsonl", synthetic_chats(labels, seed))
    judge = saved.load(secondear.distill(file, label="annoyed", features="ngrams", workspace=folder).path)
    chats = list(synthetic_chats(fresh, -1 - seed))
    turns = [
        [Turn.plain("caller", c["messages"][0]["content"]), Turn.plain("agent", "Noted.")] for c in chats
    ]
    flagged = np.array([one["metadata"]["annoyed"] for one in chats])
    cases = Cases(
        chance=judge.predict(turns)[0], pattern_hit=flagged & False, flagged=flagged, groups=np.arange(fresh)
    )
    said, asked = cases.answers(judge.distilled.thresholds)
    return (said != flagged).mean(), (~said[flagged]).mean(), asked.mean()


def show(title: str, result: DistillResult) -> None:
    figures = {name: getattr(result.test, name) for name in ("auc", "precision", "recall", "spearman")}
    figures["patterns' auc"] = result.baselines["patterns"].auc
    print(
        f"{title}, {result.features} of {result.cross_validation}:",
        *(
            f"{name} {e.value:.3f} ({e.low:.2f} to {e.high:.2f}, n={e.n});"
            for name, e in figures.items()
            if e
        ),
    )


def plain_tf_idf(train: Path, test: Path) -> None:
    def read(path: Path) -> tuple[list[str], list[bool]]:
        chats = [c for c in map(json.loads, path.open()) if c["metadata"].get("user_annoyed") is not None]
        texts = [" ".join(message["content"] for message in one["messages"]) for one in chats]
        return texts, [one["metadata"]["user_annoyed"] for one in chats]

    peer = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=4))
    peer.fit(*read(train))
    texts, labels = read(test)
    print(f"scikit-learn's TF-IDF: auc {roc_auc_score(labels, peer.predict_proba(texts)[:, 1]):.3f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train, test = star_split(folder)
        show("star", secondear.distill(train, label="user_annoyed", test=test, workspace=folder))
        plain_tf_idf(train, test)
        turns = write_lines(folder / "turns.jsonl", conture_turns())
        show("conture, turns", secondear.distill(turns, label="impression", workspace=folder))
        show("conture, chats", secondear.distill(DATA / "conture", label="human_overall", workspace=folder))
        for labels in (500, 2000):
            lost, missed, asked = np.array([fresh_loss(folder, labels, seed, 20_000) for seed in range(60)]).T
            print(
                f"cascade from {labels} labels: broken in {((lost > 0.02) | (missed > 0.2)).sum()} of 60; "
                f"mean loss {lost.mean():.1%}; escalated {asked.mean():.0%}"
            )


if __name__ == "__main__":
    main()
