"""The chance that each conversation had of being rated, over all rounds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from secondear.records.ratings import Design, Ratings
from secondear.records.round import Assignment
from secondear.stats.sampling import at_least_once
from secondear.store import rounds, samples
from secondear.workspace import Workspace


def with_designs(space: Workspace, ratings: Ratings) -> Ratings:
    chances: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    drawable: dict[str, set[str]] = defaultdict(set)
    in_rounds: dict[str, set[str]] = defaultdict(set)
    unbegun: Counter[str] = Counter()
    with space.database.reading() as db:
        for round in rounds.every(db).values():
            keys = {
                item.id: item.conversation
                for item in rounds.items(db, round.number)
                if item.purpose in ("drawn", "flagged")
            }
            assigned = [
                assignment
                for assignment in rounds.assigned(db, round=round.number)
                if assignment.item in keys
            ]
            frame = samples.named(db, samples.of_round(round.number))
            for name in (dimension.name for dimension in round.rubric.dimensions):
                answered = {assignment.item for assignment in assigned if name in assignment.response.answers}
                if not answered:
                    continue
                reached = {}
                if round.raters:
                    reached = {keys[item]: chance for item, chance in _reached(assigned, name).items()}
                in_rounds[name].update(keys.values())
                drawable[name].update(frame)
                unbegun[name] += sum(not chance for chance in reached.values())
                draw_chances = frame if frame else dict.fromkeys(keys.values(), 1.0)
                for key, chance in draw_chances.items():
                    chances[name][key].append(chance * reached.get(key, len(answered) / len(keys)))
    designs = {
        name: Design(
            in_rounds=np.array([key in members for key in ratings.keys]),
            chances=np.array(
                [at_least_once(chances[name][key]) if key in drawable[name] else 0 for key in ratings.keys]
            ),
            unbegun=unbegun[name],
        )
        for name, members in in_rounds.items()
    }
    return replace(ratings, designs=designs)


def _reached(assigned: Sequence[Assignment], dimension: str) -> dict[str, float]:
    """Returns each item's chance of having been rated so far.

    A rater who is half done counts as having rated a random half.
    """
    totals = Counter(assignment.rater for assignment in assigned)
    done = Counter(assignment.rater for assignment in assigned if dimension in assignment.response.answers)
    shares = defaultdict(list)
    for assignment in assigned:
        shares[assignment.item].append(done[assignment.rater] / totals[assignment.rater])
    return {item: at_least_once(rater_shares) for item, rater_shares in shares.items()}
