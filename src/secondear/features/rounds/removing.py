"""Taking a rater out of a round, and deleting a round."""

from dataclasses import replace

from secondear.features.rounds.analysis.assigning import missing_assignments
from secondear.records.score import rater_source
from secondear.store import assessments, rounds, samples
from secondear.workspace import Workspace


def remove_rater(space: Workspace, number: int, rater: str) -> None:
    """The rater's answers stay, and the items that they have not begun go to the others."""
    with space.database.writing() as db:
        round = rounds.every(db).get(number)
        if not round or rater not in round.raters:
            return
        others = {name: languages for name, languages in round.raters.items() if name != rater}
        round = replace(round, raters=others)
        rounds.change(db, round)
        items = rounds.items(db, number)
        practice = {item.id for item in items if item.purpose == "practice"}
        theirs = rounds.assigned(db, round=number, rater=rater)
        rounds.unassign(db, [a.id for a in theirs if a.item in practice or not a.response.answers])
        rounds.assign(db, missing_assignments(round, items, rounds.assigned(db, round=number)))


def delete_round(space: Workspace, number: int) -> None:
    """Deletes a round and withdraws the ratings given in it, so its conversations can be drawn again."""
    with space.database.writing() as db:
        if not (round := rounds.every(db).get(number)):
            return
        keys = {item.id: item.conversation for item in rounds.items(db, number)}
        for key in keys.values():
            for assessment in assessments.current(db, [key]).get(key, ()):
                source = assessment.source
                is_rating = any(
                    source == rater_source("person", source.name, dimension.metric)
                    for dimension in round.rubric.dimensions
                )
                if is_rating and assessment.details.get("round") == number:
                    assessments.retire(db, [key], source, [0])
        sample = samples.of_round(number)
        samples.remove(db, sample, list(samples.named(db, sample)))
        rounds.remove(db, number)
