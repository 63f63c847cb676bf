"""People's ratings from the workspace's rounds, with the chance that each conversation had of one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from secondear.features.gate.analysis.arms import Arms
from secondear.features.gate.analysis.corrected import PeopleRatings
from secondear.features.gate.analysis.rated_column import category_value
from secondear.formats.rubric_file import BUILT_IN, read_rubric
from secondear.records.errors import InputError
from secondear.records.round import Round
from secondear.records.rubric import Dimension
from secondear.records.score import Metric
from secondear.records.selection import Condition
from secondear.stats.sampling import at_least_once
from secondear.store import assessments, recipes, rounds, samples
from secondear.store.database import Connection
from secondear.workspace import Workspace

PEOPLE = "people"


@dataclass
class _Draws:
    """What the rounds on one question have gathered, by conversation key."""

    metric: str
    values: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    chances: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    undecided: set[str] = field(default_factory=set)
    withheld: set[str] = field(default_factory=set)  # picked by hand before any draw could reach them

    def add(self, db: Connection, round: Round, dimension: Dimension) -> None:
        items = {item.id: item for item in rounds.items(db, round.number)}
        picked = {item.conversation for item in items.values() if item.purpose == "flagged"}
        self.withheld |= picked - self.chances.keys()
        drawn = {item.conversation for item in items.values() if item.purpose == "drawn"}
        answered = set()
        for assignment in rounds.assigned(db, round=round.number):
            key = items[assignment.item].conversation
            answer = assignment.response.answers.get(dimension.name)
            if answer is None or not (key in drawn or key in picked & self.withheld):
                continue
            answered.add(key)
            if np.isnan(value := self._value(dimension, answer)):
                self.undecided.add(key)
            else:
                self.values[key].append(value)
        # A round that is half done counts as a draw of half the size.
        if done := len(answered & drawn):
            for key, chance in samples.named(db, samples.of_round(round.number)).items():
                self.chances[key].append(chance * done / len(drawn))

    def chance(self, key: str) -> float:
        """Later draws pass over what was picked, so such a rating stands for its own conversation only."""
        if key in self.withheld:
            return float(key in self.values and key in self.chances)
        return at_least_once(self.chances.get(key, ()))

    def _value(self, dimension: Dimension, answer: str) -> float:
        if "=" not in self.metric:
            return dimension.points.get(answer, np.nan)
        if answer not in dimension.anchors:
            return np.nan
        return category_value(self.metric, answer)


def round_ratings(
    space: Workspace, arms: Arms, metric: Metric, command: Callable[[int, int, Sequence[str]], str | None]
) -> PeopleRatings:
    """Reads the ratings that rounds drew at random, on the very question that the judge was asked.

    `command` makes a round's command from a side, a size, and the options that name the question.
    """
    judged = arms.data.judged.get(metric.name)
    if not judged and "=" not in metric.name:
        raise InputError(f'--corrected-by people corrects a judge\'s scores, and "{metric.name}" is not one.')
    name = judged.dimension if judged else Condition.parse(metric.name).key
    sources = judged.sources if judged else ()
    wordings = {source.metric(name).definition for source in sources} - {""}

    def is_asked(dimension: Dimension) -> bool:
        return dimension.name == name and (not wordings or dimension.metric.definition in wordings)

    draws = _Draws(metric.name)
    scale = metric
    raters = ["NAME"]
    with space.database.reading() as db:
        for round in rounds.every(db).values():
            for dimension in filter(is_asked, round.rubric.dimensions):
                draws.add(db, round, dimension)
                scale = metric if "=" in metric.name else dimension.metric
                raters = list(round.raters) or raters
        known = recipes.by_fingerprint(db)
        rated_keys = {*assessments.rated_keys(db, "person"), *assessments.rated_keys(db, "reviewer")}
    rubrics = [known[source.fingerprint].rubric_source for source in sources if source.fingerprint in known]
    rubrics = rubrics or _built_in_rubrics(is_asked)
    options = ["--rubric", rubrics[-1] if rubrics else "FILE", "--dimension", name]
    options += ["--rater", ",".join(raters), "--raters-per-item", "1"]
    keys = arms.data.frame["key"].to_list()
    used = {key: draws.values[key] for key in keys if key in draws.values and draws.chance(key)}
    left_out = Counter(
        "nobody could tell" if key in draws.undecided else "not drawn at random by a round on this question"
        for key in _rated_on(space, [key for key in keys if key in rated_keys and key not in used], name)
    )
    seen = arms.data.frame[metric.name].drop_nans().drop_nulls().to_list() or [0, 1]
    return PeopleRatings(
        source=PEOPLE,
        values=np.array([fmean(used[key]) if key in used else np.nan for key in keys]),
        chances=np.array([draws.chance(key) for key in keys], float),
        counts=np.array([len(used.get(key, ())) for key in keys], np.intp),
        ends=(min(seen) if scale.low is None else scale.low, max(seen) if scale.high is None else scale.high),
        left_out=dict(sorted(left_out.items())),
        command=lambda side, size: command(side, size, options),
    )


def _built_in_rubrics(is_asked: Callable[[Dimension], bool]) -> list[str]:
    """Returns the names of the built-in rubrics that ask the question."""
    names = [path.stem for path in sorted(BUILT_IN.glob("*.toml"))]
    return [name for name in names if any(map(is_asked, read_rubric(name).dimensions))]


def _rated_on(space: Workspace, keys: Sequence[str], dimension: str) -> list[str]:
    """Returns those of the keys on which a person has answered this dimension, wherever they did."""
    return [
        scored.conversation.key
        for scored in space.scored(keys)
        if any(
            score.metric == dimension
            for assessment in scored.assessments
            if assessment.source.kind in ("person", "reviewer")
            for score in assessment.scores
        )
    ]
