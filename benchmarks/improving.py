"""How often `improve` calls a simulated judge improved. The labels and the judges are synthetic.

    python -m benchmarks.improving [--runs N] [--seed N]

The split, the search, the sealed test and the count of its uses are the real ones. Only the models are not.
"""

import argparse
import random
from collections.abc import Sequence
from dataclasses import dataclass

from secondear.features.improve.analysis.comparison import Answers, JudgeAnswer
from secondear.features.improve.analysis.labels import Labelled, shortage, split
from secondear.features.improve.analysis.search import Brief, tune
from secondear.pipeline.looks import sealed_look_number
from secondear.records.fingerprint import fingerprint
from secondear.records.rubric import Dimension, Rubric
from secondear.records.settings import Settings
from secondear.stats.intervals import wilson
from secondear.workspace import Workspace

DIMENSIONS = {
    "pass/fail": Dimension(name="good", question="Good?", anchors={"pass": "Yes.", "fail": "No."}),
    "1 to 5": Dimension(name="good", question="Good?", anchors=dict.fromkeys("54321", "So.")),
    "4 categories": Dimension(
        name="good", question="Which?", answer="category", anchors=dict.fromkeys("abcd", "So.")
    ),
}
_RULE = "Follow the convention."
_PEOPLE_SLIP = 0.05
_JUDGE_SLIP = 0.1
_NOTICES = 0.7  # the chance that a proposal states the convention, given three cases of it


@dataclass
class Simulated:
    """`kind` is "random", "biased" (guidance shifts how often it gives each answer) or "convention"."""

    kind: str
    dimension: Dimension
    name: str
    truth: dict[str, str]
    governed: set[str]  # the conversations whose answer follows from the convention
    rubric: Rubric
    draw: random.Random

    def _answers(self, rubric: Rubric, keys: Sequence[str]) -> Answers:
        [dimension] = rubric.dimensions
        choices = list(dimension.anchors)
        form = fingerprint(self.name, dimension.model_dump())
        bias = random.Random(form)
        weights = [bias.random() if self.kind == "biased" else 1 for _ in choices]
        answers = {}
        for key in keys:
            draw = random.Random(f"{form} {key}")  # asked again, it says the same, as a stored reply does
            answer = self.truth[key]
            if key in self.governed and _RULE not in dimension.guidance:
                answer = choices[0]
            if self.kind != "convention" or draw.random() < _JUDGE_SLIP:
                [answer] = draw.choices(choices, weights)
            answers[key] = {dimension.name: JudgeAnswer(answer)}
        return answers

    def baseline(self, keys: Sequence[str]) -> Answers:
        return self._answers(self.rubric, keys)

    def guidance(self, briefs: Sequence[Brief]) -> list[str]:
        return [
            _RULE
            if sum(item.key in self.governed for item, _ in brief.cases) >= 3
            and self.draw.random() < _NOTICES
            else f"Idle advice {self.draw.random()}."
            for brief in briefs
        ]

    def trials(self, candidates: Sequence[Rubric], keys: Sequence[str]) -> list[Answers | None]:
        return [self._answers(candidate, keys) for candidate in candidates]

    def sealed(self, candidate: Rubric, keys: Sequence[str]) -> tuple[Answers, Answers]:
        return self.baseline(keys), self._answers(candidate, keys)


def is_improved(
    space: Workspace,
    kind: str,
    dimension: Dimension,
    name: str,
    tries: int,
    governed_share: float,
    n: int = 200,
) -> bool:
    """Draws labels, and tells whether any of `tries` searches on them ends in "improved"."""
    draw = random.Random(name)
    choices = list(dimension.anchors)
    keys = [f"{name} {number}" for number in range(n)]
    governed = {key for key in keys if draw.random() < governed_share}
    usual = {key: choices[0] if draw.random() < 0.8 else draw.choice(choices[1:]) for key in keys}
    truth = usual | dict.fromkeys(governed, choices[-1])
    labels = {key: draw.choice(choices) if draw.random() < _PEOPLE_SLIP else truth[key] for key in keys}
    parts = split([Labelled(key=key, id=key, group=key, answers={"good": [labels[key]]}) for key in keys])
    if shortage(dimension, parts):
        return False
    rubric = Rubric(name="simulated", sees=frozenset(["transcript"]), dimensions=(dimension,))
    models = Simulated(kind, dimension, name, truth, governed, rubric, draw)

    def count_look(candidate: Rubric) -> int:
        use = fingerprint(candidate.dimensions[0].model_dump())
        return sealed_look_number(space, [name], (item.key for item in parts.sealed), use)

    return any(
        tune(rubric, [dimension], parts, models, count_look, 4, seed).doubt is None for seed in range(tries)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=100, help="For each kind of answer.")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cases = [
        ("random", 10, 0.0),
        ("biased", 10, 0.0),
        *(("convention", 1, share) for share in (0.25, 0.2, 0.1)),
    ]
    with Workspace.scratch(Settings()) as space:
        for kind, tries, share in cases:
            counts = {
                shape: sum(
                    is_improved(
                        space, kind, dimension, f"{options.seed} {kind} {share} {shape} {run}", tries, share
                    )
                    for run in range(options.runs)
                )
                for shape, dimension in DIMENSIONS.items()
            }
            count = sum(counts.values())
            total = options.runs * len(counts)
            low, high = wilson(count / total, total)
            print(
                f"{kind} {share or ''}, {tries} tries: {count} of {total} ({low:.1%} to {high:.1%}) {counts}",
                flush=True,
            )


if __name__ == "__main__":
    main()
