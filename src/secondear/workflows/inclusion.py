"""The chance that each conversation had of being rated, over all rounds."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from secondear.records.ratings import Design, Ratings
from secondear.stats.sampling import at_least_once
from secondear.store import rounds, samples
from secondear.workflows.workspace import Workspace


def with_designs(space: Workspace, ratings: Ratings) -> Ratings:
    """A round that is half rated gave half the chance, since its raters go in a random order."""
    chances: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    drawable: dict[str, set[str]] = defaultdict(set)
    in_rounds: dict[str, set[str]] = defaultdict(set)
    with space.database.reading() as db:
        for round in rounds.every(db).values():
            keys = {
                item.id: item.conversation
                for item in rounds.items(db, round.number)
                if item.purpose in ("drawn", "flagged")
            }
            assigned, frame = (
                rounds.assigned(db, round=round.number),
                samples.named(db, samples.of_round(round.number)),
            )
            for name in (dimension.name for dimension in round.rubric.dimensions):
                if not (
                    answered := {one.item for one in assigned if name in one.response.answers} & keys.keys()
                ):
                    continue
                in_rounds[name].update(keys.values())
                drawable[name].update(frame)
                for key, chance in (frame or dict.fromkeys(keys.values(), 1.0)).items():
                    chances[name][key].append(chance * len(answered) / len(keys))
    designs = {
        name: Design(
            in_rounds=np.array([key in members for key in ratings.keys]),
            chances=np.array(
                [at_least_once(chances[name][key]) if key in drawable[name] else 0 for key in ratings.keys]
            ),
        )
        for name, members in in_rounds.items()
    }
    return replace(ratings, designs=designs)
