"""Choosing guidance and examples on the tuning part, and then asking the sealed part once."""

import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Protocol

from secondear.features.improve.analysis.comparison import Answers, Comparison, JudgeAnswer
from secondear.features.improve.analysis.labels import Labelled, Split, rated_on
from secondear.records.estimate import Estimate
from secondear.records.rubric import Dimension, Example, Rubric

_DISAGREEMENTS_READ = 12
_AGREEMENTS_READ = 4
_NEW_EXAMPLES = 3
_MOST_EXAMPLES = 12
_EXAMPLES_ALONE = 3  # the place of the candidate that gets no new guidance


@dataclass(frozen=True)
class Brief:
    """What a model reads before it proposes guidance on one dimension."""

    dimension: Dimension
    cases: Sequence[tuple[Labelled, JudgeAnswer]]
    candidate: int


class Models(Protocol):
    """The judge and the proposer. Each call is one round, whose requests do not depend on each other."""

    def baseline(self, keys: Sequence[str]) -> Answers: ...

    def guidance(self, briefs: Sequence[Brief]) -> list[str]:
        """Returns a text for each brief, which is empty if there was no usable reply."""

    def trials(self, candidates: Sequence[Rubric], keys: Sequence[str]) -> list[Answers | None]:
        """Returns None for a candidate that there was no money left to try."""

    def sealed(self, candidate: Rubric, keys: Sequence[str]) -> tuple[Answers, Answers]:
        """Returns the old judge's answers and the candidate's."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    """A candidate on the tuning part. Its figures flatter it, and serve only for choosing."""

    change: str
    agreement: Estimate
    is_chosen: bool


@dataclass(frozen=True, kw_only=True)
class Outcome:
    doubt: str | None  # why the judge is not improved
    on_tuning: Estimate  # the old judge's agreement
    trials: Sequence[Trial] = ()
    chosen: Rubric | None = None
    sealed: tuple[Answers, Answers] | None = None
    look: int | None = None


def tune(
    rubric: Rubric,
    dimensions: Sequence[Dimension],
    parts: Split,
    models: Models,
    count_look: Callable[[Rubric], int],
    candidates: int,
    seed: int,
) -> Outcome:
    """`count_look` records a use of the sealed part for a candidate, and returns its number."""
    shown = {example.key or example.conversation for example in rubric.stored_examples}
    tuning = [item for item in parts.tuning if shown.isdisjoint((item.key, item.id))]
    old = models.baseline([item.key for item in tuning])
    tuning = [item for item in tuning if item.key in old]
    before = Comparison(dimensions, tuning, old, old).before
    if not tuning:
        return Outcome(doubt="The judge gave no usable answer. Try another model.", on_tuning=before)
    proposed = _candidates(rubric, dimensions, tuning, old, models, candidates, random.Random(seed))
    if proposed is None:
        doubt = (
            "The judge already agrees with people on all that may be tuned on, so it has nothing to learn."
        )
        return Outcome(doubt=doubt, on_tuning=before)
    # A candidate is told the answers of its examples, so no candidate is tried on those.
    shown = {example.key for candidate in proposed for d in candidate.dimensions for example in d.examples}
    tuning = [item for item in tuning if item.key not in shown]
    before = Comparison(dimensions, tuning, old, old).before
    answers = models.trials(proposed, [item.key for item in tuning])
    tried = [
        (candidate, Comparison(dimensions, tuning, old, new))
        for candidate, new in zip(proposed, answers, strict=True)
        if new is not None
    ]
    chosen = _best(tried)
    trials = [
        Trial(change=_change(rubric, candidate), agreement=comparison.after, is_chosen=candidate is chosen)
        for candidate, comparison in tried
    ]
    if chosen is None:
        doubt = "No candidate did better on the tuning part, so the sealed part was not used."
        return Outcome(doubt=doubt, on_tuning=before, trials=trials)
    look = count_look(chosen)  # before asking, so that a run which is stopped counts too
    sealed = models.sealed(chosen, [item.key for item in parts.sealed])
    return Outcome(
        doubt=Comparison(dimensions, parts.sealed, *sealed).doubt(look),
        on_tuning=before,
        trials=trials,
        chosen=chosen,
        sealed=sealed,
        look=look,
    )


def _best(tried: Sequence[tuple[Rubric, Comparison]]) -> Rubric | None:
    """Returns the first candidate with the largest gain, or None if none gains."""
    best = None
    best_gain = 0.0
    for candidate, comparison in tried:
        gain = comparison.gain.value or 0
        if gain > best_gain and not comparison.neglects_rare_answers:
            best = candidate
            best_gain = gain
    return best


def _candidates(
    rubric: Rubric,
    dimensions: Sequence[Dimension],
    tuning: Sequence[Labelled],
    old: Answers,
    models: Models,
    count: int,
    draw: random.Random,
) -> list[Rubric] | None:
    """Every second candidate gets examples. Returns None if there is no disagreement to learn from."""
    briefs = []
    examples = {}
    for dimension in dimensions:
        rated = rated_on(dimension, tuning)
        judged = {item.key: old[item.key][dimension.name] for item in rated}
        wrong = [item for item in rated if judged[item.key].answer != item.usual_answer(dimension)]
        if not wrong:
            continue
        right = [item for item in rated if judged[item.key].answer == item.usual_answer(dimension)]
        examples[dimension.name] = _examples(dimension, _varied(dimension, wrong, draw), right)
        for number in range(count):
            if number != _EXAMPLES_ALONE:
                cases = _varied(dimension, wrong, draw)[:_DISAGREEMENTS_READ]
                cases += _varied(dimension, right, draw)[:_AGREEMENTS_READ]
                briefs.append(Brief(dimension, [(item, judged[item.key]) for item in cases], number))
    if not briefs:
        return None
    guidance: dict[int, dict[str, str]] = defaultdict(dict)
    for brief, text in zip(briefs, models.guidance(briefs), strict=True):
        guidance[brief.candidate][brief.dimension.name] = text
    candidates: list[Rubric] = []
    for number in range(count):
        candidate = _changed(rubric, guidance[number], examples if number % 2 else {})
        is_new = all(_change(other, candidate) for other in (rubric, *candidates))
        if is_new:
            candidates.append(candidate)
    return candidates


def _varied(dimension: Dimension, items: Sequence[Labelled], draw: random.Random) -> list[Labelled]:
    """Shuffles them so that people's answers take turns, and those with a note come first."""
    by_answer = defaultdict(list)
    for item in sorted(draw.sample(items, len(items)), key=lambda item: not item.notes.get(dimension.name)):
        by_answer[item.usual_answer(dimension)].append(item)
    return [item for turn in zip_longest(*by_answer.values()) for item in turn if item]


def _examples(dimension: Dimension, wrong: Sequence[Labelled], right: Sequence[Labelled]) -> list[Example]:
    """Picks mistakes of the judge on which people agree.

    If all of those have the same answer, one with another answer joins them, so as not to teach only that.
    """

    def undisputed(items: Sequence[Labelled]) -> list[Example]:
        return [
            Example(conversation=item.id, key=item.key, answer=item.usual_answer(dimension))
            for item in items
            if item.suits_an_example and len(set(item.answers[dimension.name])) == 1
        ]

    picked = undisputed(wrong)[:_NEW_EXAMPLES]
    if len({example.answer for example in picked}) == 1:
        contrast = [example for example in undisputed(right) if example.answer != picked[0].answer]
        picked = picked[: _NEW_EXAMPLES - 1] + contrast[:1]
    return picked[: max(0, _MOST_EXAMPLES - len(dimension.examples))]


def _changed(rubric: Rubric, guidance: Mapping[str, str], examples: Mapping[str, list[Example]]) -> Rubric:
    dimensions = tuple(
        d.model_copy(
            update={
                "guidance": guidance.get(d.name) or d.guidance,
                "examples": (*d.examples, *examples.get(d.name, ())),
            }
        )
        for d in rubric.dimensions
    )
    return rubric.model_copy(update={"dimensions": dimensions})


def _change(old: Rubric, new: Rubric) -> str:
    """Names what differs between the two, or returns "" if nothing does."""
    pairs = list(zip(old.dimensions, new.dimensions, strict=True))
    changed = []
    if any(before.guidance != after.guidance for before, after in pairs):
        changed.append("guidance")
    if any(before.examples != after.examples for before, after in pairs):
        changed.append("examples")
    return " and ".join(changed)
