"""Answering any rubric on a call's page. The answers are stored as agreed ones, so they are not blind."""

from collections.abc import Mapping, Sequence

from secondear.features.rounds.adjudication import agreed_answers, agreed_source, agreement, rubric_for
from secondear.records.errors import InputError
from secondear.records.rubric import Rubric
from secondear.records.scored import ScoredConversation
from secondear.store import assessments, recipes, rounds
from secondear.workspace import Workspace
from secondear.workspace.rubric import offered_rubrics


def page_rubrics(space: Workspace, scored: ScoredConversation) -> dict[str, Rubric]:
    """Returns the rubrics that this call can be rated on, by name, with the likeliest first.

    Each has only the dimensions that take an anchor.
    """
    with space.database.reading() as db:
        known = recipes.by_fingerprint(db)
        asked = [round.rubric for round in rounds.every(db).values()]
    usual = rubric_for(space, scored)
    # A stored copy serves where the file is gone. A file as it reads today takes its place.
    rubrics = {rubric.name: rubric for rubric in (*asked, *(recipe.rubric for recipe in known.values()))}
    rubrics |= {name: rubric for name, (_, rubric) in offered_rubrics(space).items()}
    judged = [known[a.source.fingerprint].rubric for a in scored.judgements if a.source.fingerprint in known]
    is_judged = any(rubric.name == usual.name for rubric in judged)
    if any(rubric.name == usual.name for rubric in asked) and not (is_judged and usual.name in rubrics):
        rubrics[usual.name] = usual  # raters practise on a round's own wording
    answered = [name for name, rubric in rubrics.items() if agreed_answers(scored, rubric)]
    likely = [*answered, *(rubric.name for rubric in reversed(judged)), usual.name]
    offered = {}
    for name in dict.fromkeys([*likely, *sorted(rubrics)]):
        rubric = rubrics.get(name, usual)
        dimensions = tuple(dimension for dimension in rubric.dimensions if dimension.answer != "text")
        if dimensions and (scored.conversation.tracks or "audio" not in rubric.sees):
            offered[name] = rubric.model_copy(update={"dimensions": dimensions})
    return offered or {usual.name: usual}


def chosen_rubric(rubrics: Mapping[str, Rubric], name: str | None) -> Rubric:
    if name and name not in rubrics:
        raise InputError(f'This call cannot be rated on "{name[:64]}"; use one of {", ".join(rubrics)}')
    return rubrics[name or next(iter(rubrics))]


def answer_on_page(
    space: Workspace,
    key: str,
    rubric_name: str | None,
    answers: Mapping[str, str],
    notes: Mapping[str, str],
    withdraw: Sequence[str],
) -> None:
    """Gives, changes or withdraws answers, by dimension. All of it is stored, or none."""
    scored = space.one(key)
    rubric = chosen_rubric(page_rubrics(space, scored), rubric_name)
    known = {dimension.name: dimension for dimension in rubric.dimensions}
    if not (answers or withdraw) or {*answers, *withdraw, *notes} - known.keys():
        raise InputError(f"Give an answer on one of {', '.join(known)}")
    if unanswered := sorted(notes.keys() - {*answers, *withdraw}):
        raise InputError(f"The note on {', '.join(unanswered)} needs an answer to go with it.")
    key = scored.conversation.key
    given = [
        (key, agreement(known[name], answer, notes.get(name, "")))
        for name, answer in answers.items()
        if name not in withdraw
    ]
    earlier = agreed_answers(scored, rubric)
    with space.database.writing() as db:
        for name in earlier.keys() & set(withdraw):
            assessments.retire(db, [key], agreed_source(known[name]), [0])
        assessments.add(db, given)
