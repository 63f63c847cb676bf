"""People's answers, split once into a part to tune on and a sealed part."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from math import ceil
from statistics import fmean

from secondear.features.validation.analysis.scales import answer_distance
from secondear.records.fingerprint import fingerprint
from secondear.records.rubric import Dimension

_SEALED_SHARE = 0.4
_LEAST_RATED = 30
_LEAST_IN_A_PART = 10  # of callers
_LEAST_UNUSUAL = 3  # in each part, of answers other than the commonest
_LEAST_SHARED = 15  # conversations with two people's answers, before their agreement is judged
_LEAST_ALPHA = 0.4


@dataclass(frozen=True, kw_only=True)
class Labelled:
    key: str
    id: str
    group: str  # its user, or else its id
    answers: Mapping[str, Sequence[str]]  # by dimension, one from each person
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    suits_an_example: bool = True

    def usual_answer(self, dimension: Dimension) -> str:
        """Returns the answer that is nearest to those of all its raters."""
        given = self.answers[dimension.name]
        return max(sorted(set(given)), key=lambda answer: credit(dimension, answer, given))


@dataclass(frozen=True)
class Split:
    tuning: list[Labelled]
    sealed: list[Labelled]

    def rated_on_any(self, dimensions: Sequence[Dimension]) -> "Split":
        names = {dimension.name for dimension in dimensions}
        return Split(
            tuning=[item for item in self.tuning if names & item.answers.keys()],
            sealed=[item for item in self.sealed if names & item.answers.keys()],
        )


def split(labelled: Sequence[Labelled], tuned_on: Collection[str] = ()) -> Split:
    """Seals by a hash, so that new ratings move nothing. A caller who was tuned on before is not sealed."""
    seen = {item.group for item in labelled if item.key in tuned_on}
    parts = Split([], [])
    for item in sorted(labelled, key=lambda item: item.key):
        is_drawn = int(fingerprint("sealed", item.group)[:8], 16) < _SEALED_SHARE * 16**8
        if is_drawn and item.group not in seen:
            parts.sealed.append(item)
        else:
            parts.tuning.append(item)
    return parts


def rated_on(dimension: Dimension, items: Sequence[Labelled]) -> list[Labelled]:
    return [item for item in items if dimension.name in item.answers]


def credit(dimension: Dimension, answer: str, people: Sequence[str]) -> float:
    """Returns how well an answer agrees with people's, from 0 to 1."""
    return 1 - sum(answer_distance(dimension, answer, given) for given in people) / len(people)


def shortage(dimension: Dimension, parts: Split) -> str | None:
    """Says how many more ratings this dimension needs, if any."""
    tuning = rated_on(dimension, parts.tuning)
    sealed = rated_on(dimension, parts.sealed)
    shares = ((tuning, 1 - _SEALED_SHARE), (sealed, _SEALED_SHARE))
    count = len(tuning) + len(sealed)
    lacking = [ceil((_LEAST_IN_A_PART - len({i.group for i in part})) / share) for part, share in shares]
    if (more := max(_LEAST_RATED - count, *lacking)) > 0:
        return (
            f"People have rated {dimension.name} on {count} of the conversations. Rate about {more} more, "
            f"from different callers: it takes {_LEAST_RATED}, with {_LEAST_IN_A_PART} callers to tune on "
            f"and {_LEAST_IN_A_PART} sealed."
        )
    [(commonest, times)] = Counter(item.usual_answer(dimension) for item in tuning + sealed).most_common(1)
    more = max(
        ceil((_LEAST_UNUSUAL - sum(item.usual_answer(dimension) != commonest for item in part)) / share)
        for part, share in shares
    )
    if more > 0:
        return (
            f'On {dimension.name}, people answered "{commonest}" for {times} of {count} conversations, which '
            f"cannot show where the line lies. Rate about {more} more that deserve another answer."
        )
    return None


def people_alpha(dimension: Dimension, items: Sequence[Labelled]) -> tuple[float, int] | None:
    """Returns Krippendorff's alpha among the people with its n, or None if too few were rated twice."""
    shared = [given for item in items if len(given := item.answers.get(dimension.name, ())) > 1]
    if len(shared) < _LEAST_SHARED:
        return None
    counts = Counter(answer for given in shared for answer in given)
    total = counts.total()
    observed = sum(
        len(given) * fmean(answer_distance(dimension, *pair) ** 2 for pair in permutations(given, 2))
        for given in shared
    )
    expected = sum(
        counts[first] * counts[second] * answer_distance(dimension, first, second) ** 2
        for first, second in permutations(counts, 2)
    ) / (total - 1)
    return (1 - observed / expected if expected else 1.0), len(shared)


def dispute(dimension: Dimension, parts: Split) -> str | None:
    """Says so if people agree too little with each other for a judge to learn from them."""
    measured = people_alpha(dimension, parts.tuning + parts.sealed)
    if measured is None:
        return None
    alpha, n = measured
    if alpha >= _LEAST_ALPHA:
        return None
    message = (
        f"People disagree with each other on {dimension.name} (alpha {alpha:z.2f} on {n} "
        f"conversations, where {_LEAST_ALPHA} is needed), so no judge can agree with them all. Mend the "
        "rubric instead: reword its question and anchors, and rate again."
    )
    disputed = [item.id for item in parts.tuning if len(set(item.answers.get(dimension.name, ()))) > 1]
    return f"{message} Start by reading {', '.join(disputed[:3])}." if disputed else message
