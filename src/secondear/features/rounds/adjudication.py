"""What a lead decides with everything in view: the agreed answers.

These are labels, but not blind ones, so no verdict uses them. The raters' own answers stay as they are.
"""

import os
from collections.abc import Mapping, Sequence

from secondear.formats.rubric_file import read_rubric
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.round import Agreed, answer_of, score_of
from secondear.records.rubric import Dimension, Rubric
from secondear.records.score import Assessment, Source, rater_source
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
    scored = space.one(conversation)
    given = as_pairs(answers, "An answer", "DIMENSION=ANSWER")
    with space.database.reading() as db:
        asked = [earlier.rubric for earlier in rounds.every(db).values() if round in (None, earlier.number)]
    rubrics = [read_rubric(os.fspath(rubric))] if rubric else [rubric_for(space, scored), *asked]
    known = {
        dimension.name: dimension
        for candidate in rubrics
        for dimension in candidate.dimensions
        if dimension.answer != "text"
    }
    if not given or given.keys() - known.keys():
        raise InputError(f"Give an answer on one of {', '.join(known)}")
    agreements = [agreement(known[name], answer, note) for name, answer in given.items()]
    with space.database.writing() as db:
        assessments.add(db, [(scored.conversation.key, agreed) for agreed in agreements])


def rubric_for(space: Workspace, scored: ScoredConversation) -> Rubric:
    """Returns the rubric that suits a conversation, with the questions of rounds that could include it."""
    listens = bool(scored.conversation.tracks)
    usual = read_rubric("voice" if listens else "task")
    with space.database.reading() as db:
        asked = [
            round.rubric for round in rounds.every(db).values() if listens or "audio" not in round.rubric.sees
        ]
    name = asked[-1].name if asked else usual.name
    dimensions: dict[str, Dimension] = {}
    for rubric in (usual, *asked):
        if rubric.name == name:
            dimensions |= {dimension.name: dimension for dimension in rubric.dimensions}
    return usual.model_copy(update={"name": name, "dimensions": tuple(dimensions.values())})


def agreed_source(dimension: Dimension) -> Source:
    return rater_source("reviewer", _AGREED, dimension.metric)


def agreement(dimension: Dimension, answer: str, note: str) -> Assessment:
    note = note[:_LONGEST_NOTE]
    return Assessment(
        source=agreed_source(dimension),
        input_hash=fingerprint(answer, note),
        scores=(score_of(dimension, answer, note),),
    )


def agreed_answers(scored: ScoredConversation, rubric: Rubric) -> dict[str, Agreed]:
    by_source = {
        assessment.source: assessment.scores[0]
        for assessment in scored.assessments
        if assessment.source.kind == "reviewer" and assessment.scores
    }
    return {
        dimension.name: Agreed(answer=answer_of(dimension, score), reason=score.reason)
        for dimension in rubric.dimensions
        if (score := by_source.get(agreed_source(dimension)))
    }
