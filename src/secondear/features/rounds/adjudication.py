"""What a lead decides with everything in view: the agreed answers.

These are labels, but not blind ones, so no validation uses them. The raters' own answers stay as they are.
"""

import os
from collections.abc import Mapping, Sequence

from secondear.formats.rubric_file import read_rubric
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.round import Agreed, answer_of, score_of
from secondear.records.rubric import Dimension, Rubric
from secondear.records.score import Assessment, rater_source
from secondear.records.scored import ScoredConversation
from secondear.store import assessments, rounds
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_pairs

_AGREED = "agreed"
_LONGEST_NOTE = 10_000


def settle(
    conversation: str,
    answers: Mapping[str, str] | Sequence[str] | str,
    *,
    note: str = "",
    rubric: PathLike | None = None,
    round: int | None = None,
    workspace: PathLike | None = None,
) -> None:
    """Sets a conversation's agreed answers, each DIMENSION=ANSWER. Later rounds can practise on it.

    The wording is that of `rubric`, else of `round`, else of the latest round that asked the question.
    """
    space = Workspace(workspace)
    scored, given = space.one(conversation), as_pairs(answers, "An answer", "DIMENSION=ANSWER")
    with space.database.reading() as db:
        asked = [one.rubric for one in rounds.every(db).values() if round in (None, one.number)]
    rubrics = [read_rubric(os.fspath(rubric))] if rubric else [rubric_for(space, scored), *asked]
    known = {dimension.name: dimension for one in rubrics for dimension in one.dimensions}
    if not given or given.keys() - known.keys():
        raise InputError(f"Give an answer on one of {', '.join(known)}")
    made = [_agreement(known[name], answer, note[:_LONGEST_NOTE]) for name, answer in given.items()]
    with space.database.writing() as db:
        assessments.add(db, [(scored.conversation.key, one) for one in made])


def rubric_for(space: Workspace, scored: ScoredConversation) -> Rubric:
    """The one that suits it, with the questions and wordings of the rounds that could have had it."""
    listens = bool(scored.conversation.tracks)
    usual = read_rubric("voice" if listens else "task")
    with space.database.reading() as db:
        asked = [one.rubric for one in rounds.every(db).values() if listens or "audio" not in one.rubric.sees]
    name = asked[-1].name if asked else usual.name
    dimensions = {d.name: d for one in (usual, *asked) if one.name == name for d in one.dimensions}
    return usual.model_copy(update={"name": name, "dimensions": tuple(dimensions.values())})


def _agreement(dimension: Dimension, answer: str, note: str) -> Assessment:
    source = rater_source("reviewer", _AGREED, dimension.metric)
    return Assessment(
        source=source, input_hash=fingerprint(answer, note), scores=(score_of(dimension, answer, note),)
    )


def agreed_answers(scored: ScoredConversation, rubric: Rubric) -> dict[str, Agreed]:
    said = {
        one.source: one.scores[0]
        for one in scored.assessments
        if one.source.kind == "reviewer" and one.scores
    }
    return {
        dimension.name: Agreed(answer=answer_of(dimension, score), reason=score.reason)
        for dimension in rubric.dimensions
        if (score := said.get(rater_source("reviewer", _AGREED, dimension.metric)))
    }
