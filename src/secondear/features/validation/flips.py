"""Which of a judge's answers an edit changed, and whether they moved towards people's."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from secondear.features.validation.analysis.scales import answer_distance
from secondear.features.validation.answers_for_tuning import PersonAnswer, answers_for_tuning
from secondear.records.recipe import Recipe
from secondear.records.round import CANNOT_TELL, answer_of
from secondear.records.rubric import Dimension
from secondear.records.score import Assessment, Score, Source
from secondear.stats.arrays import TIE_DECIMALS
from secondear.store import assessments, recipes
from secondear.workspace import Workspace
from secondear.workspace.examples import examples_by_judge


@dataclass(frozen=True, kw_only=True)
class Flip:
    id: str
    key: str
    change: Literal["better", "worse", "neither"]  # nearer to people's answers, or further
    before: str
    after: str
    people: list[str]
    people_note: str | None
    reason_before: str
    reason_after: str


@dataclass(frozen=True, kw_only=True)
class Flips:
    """One judge on one dimension, against the form that it had before."""

    judge: str
    dimension: str
    earlier_judge: str
    earlier_fingerprint: str
    n_compared: int
    n_examples: int  # left out, since the judge is shown their answers
    n_not_compared: int  # one of the two forms was not asked, or failed
    better: int
    worse: int
    flips: list[Flip]


def flips_of(space: Workspace, judges: Sequence[Source]) -> Iterator[Flips]:
    """Compares each model judge with the last other form of it that scored any rated conversation."""
    with space.database.reading() as db:
        known = recipes.by_fingerprint(db)
        examples = examples_by_judge(db)
    in_use = {judge.fingerprint: known[judge.fingerprint] for judge in judges if judge.fingerprint in known}
    for judge in judges:
        if not (recipe := in_use.get(judge.fingerprint)):
            continue
        answers = answers_for_tuning(space, recipe.rubric)
        keys = list(dict.fromkeys(answer.key for answer in answers))
        with space.database.reading() as db:
            after = assessments.last_from(db, keys, judge.fingerprint)
            forms = (assessments.last_from(db, keys, form) for form in _earlier_forms(recipe, known, in_use))
            before = next(filter(None, forms), None)
        if not before:
            continue
        earlier = next(iter(before.values())).source
        earlier_dimensions = {d.name: d for d in known[earlier.fingerprint].rubric.dimensions}
        for dimension in recipe.rubric.dimensions:
            people = _by_conversation(answers, dimension.name)
            if people and dimension.name in earlier_dimensions:
                pair = _FormPair(
                    judge=judge,
                    earlier=earlier,
                    dimension=dimension,
                    earlier_dimension=earlier_dimensions[dimension.name],
                    after=after,
                    before=before,
                )
                yield pair.compared(people, examples.get(judge.fingerprint, ()))


def _earlier_forms(recipe: Recipe, known: Mapping[str, Recipe], in_use: Mapping[str, Recipe]) -> list[str]:
    """Returns fingerprints, last used first. A model that runs beside this one is no earlier form of it."""
    beside = {other.model for other in in_use.values()} - {recipe.model}
    return [
        form
        for form, other in reversed(list(known.items()))
        if form not in in_use
        and other.model not in beside
        and (other.rubric.name == recipe.rubric.name or other.rubric_source == recipe.rubric_source)
    ]


def _by_conversation(answers: Sequence[PersonAnswer], dimension: str) -> dict[str, list[PersonAnswer]]:
    """An answer on the call's page settles it, and so stands in place of the raters'."""
    by_key = defaultdict(list)
    for answer in answers:
        if answer.dimension == dimension and answer.answer != CANNOT_TELL:
            by_key[answer.key].append(answer)
    return {key: [a for a in given if not a.blind] or given for key, given in by_key.items()}


@dataclass(frozen=True, kw_only=True)
class _FormPair:
    judge: Source
    earlier: Source
    dimension: Dimension
    earlier_dimension: Dimension
    after: Mapping[str, Assessment]
    before: Mapping[str, Assessment]

    def compared(self, people: Mapping[str, list[PersonAnswer]], examples: Collection[str]) -> Flips:
        keys = [key for key in people if key not in examples]
        flips = []
        compared = 0
        for key in keys:
            old = self._score(self.before.get(key))
            new = self._score(self.after.get(key))
            if not (old and new):
                continue
            compared += 1
            flip = self._flip(old, new, people[key])
            if flip.before != flip.after:
                flips.append(flip)
        flips.sort(key=lambda flip: flip.change != "worse")  # the worse ones come first
        return Flips(
            judge=self.judge.name,
            dimension=self.dimension.name,
            earlier_judge=self.earlier.name,
            earlier_fingerprint=self.earlier.fingerprint,
            n_compared=compared,
            n_examples=len(people) - len(keys),
            n_not_compared=len(keys) - compared,
            better=sum(flip.change == "better" for flip in flips),
            worse=sum(flip.change == "worse" for flip in flips),
            flips=flips,
        )

    def _score(self, assessment: Assessment | None) -> Score | None:
        scores = assessment.scores if assessment else ()
        return next((s for s in scores if s.metric == self.dimension.name and s.status != "failed"), None)

    def _flip(self, old: Score, new: Score, people: Sequence[PersonAnswer]) -> Flip:
        before = answer_of(self.earlier_dimension, old)
        after = answer_of(self.dimension, new)
        gains = (
            answer_distance(self.dimension, before, person.answer)
            - answer_distance(self.dimension, after, person.answer)
            for person in people
        )
        gain = round(fmean(gains), TIE_DECIMALS)
        change: Literal["better", "worse", "neither"] = "neither"
        if gain:
            change = "better" if gain > 0 else "worse"
        return Flip(
            id=people[0].id,
            key=people[0].key,
            change=change,
            before=before,
            after=after,
            people=[person.answer for person in people],
            people_note=" ".join(dict.fromkeys(person.note for person in people if person.note)) or None,
            reason_before=old.reason,
            reason_after=new.reason,
        )
