"""Misheard values against people's labels, and as a ranking of harm: `python -m benchmarks.misheard`."""

import json
from difflib import SequenceMatcher
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import roc_auc_score

import secondear
from benchmarks import corpus
from benchmarks.timing import share_text

_LEAST_ALIKE = 0.5  # in some records the two lists of turns are out of step


def measure(pairs: list[tuple[str, str]]) -> list[tuple[float, float]]:
    """Runs each pair of said and heard as a chat. Returns its worst finding's severity and its error rate."""
    with TemporaryDirectory() as folder:
        chats = (
            {"id": str(n), "messages": [{"role": "user", "content": heard, "said": said}]}
            for n, (said, heard) in enumerate(pairs)
        )
        path = Path(folder) / "chats.jsonl"
        path.write_text("\n".join(map(json.dumps, chats)), encoding="utf-8")
        results = {}
        for scored in secondear.run(path, judge="none", workspace=Path(folder) / "workspace").conversations:
            [score] = (score for score in scored.measures if score.metric == "misheard_values")
            severity = max((moment.severity for moment in score.moments), default=0.0)
            # Where only fillers were said there is no rate, and the utterance ranks last.
            results[int(scored.id)] = (severity, scored.scores.get("word_error_rate", -1.0))
    return [results[n] for n in range(len(pairs))]


def _likeness(said: str, heard: str) -> float:
    return SequenceMatcher(None, said.lower(), heard.lower(), autojunk=False).ratio()


def key_entities() -> None:
    lines = (corpus.DATA / "eva/key_entity_transcription.jsonl").read_text(encoding="utf-8").splitlines()
    turns = []
    out_of_step = 0
    for number, record in enumerate(map(json.loads, lines)):
        pairs = list(zip(record["user_tts"], record["transcription"], strict=False))
        for label in (label for label in record["labels"] if label["entities"]):
            pair = pairs[label["turn_id"]] if label["turn_id"] < len(pairs) else None
            if pair is None or _likeness(*pair) < _LEAST_ALIKE:
                out_of_step += 1
                continue
            has_error = not all(entity["correct"] for entity in label["entities"])
            turns.append(("held out" if number % 2 else "development", has_error, pair))
    results = measure([pair for _, _, pair in turns])
    print(f"eva: {len(turns)} turns; {out_of_step} more are left out as less than half alike")
    for half in ("development", "held out", "all"):
        for has_error, name in ((True, "errors found"), (False, "others flagged")):
            flags = [
                severity > 0
                for (part, label, _), (severity, _) in zip(turns, results, strict=True)
                if label == has_error and half in (part, "all")
            ]
            print(f"  {half}, {name}: {share_text(flags)}")


def clinic() -> None:
    rows = corpus.rows(corpus.DATA / "misheard-clinic/utterances.csv")
    severity, error_rate = np.array(measure([(row["said"], row["heard"]) for row in rows])).T
    is_harmful = np.array([row["agreed"] == "2" for row in rows])
    print(f"misheard-clinic: {is_harmful.sum()} of {len(rows)} utterances are rated harmful (2)")
    print(f"  harmful ones flagged: {share_text(severity[is_harmful] > 0)}")
    print(f"  others flagged: {share_text(severity[~is_harmful] > 0)}")
    draws = np.random.default_rng(0).integers(len(rows), size=(300, len(rows)))
    for name, ranking in (("our ranking", severity), ("word error rate", error_rate)):
        low, high = np.quantile([roc_auc_score(is_harmful[d], ranking[d]) for d in draws], [0.025, 0.975])
        print(f"  {name}: AUC {roc_auc_score(is_harmful, ranking):.2f} ({low:.2f} to {high:.2f})")


if __name__ == "__main__":
    key_entities()
    clinic()
