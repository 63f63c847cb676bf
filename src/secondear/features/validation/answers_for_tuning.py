"""Every person's answer on a rubric, blind or not. These serve tuning, and never a verdict."""

from collections import Counter
from dataclasses import dataclass

from secondear.features.validation.analysis.questions import REWORDED
from secondear.features.validation.stored_ratings import first_wordings
from secondear.records.ratings import FREE_TEXT, OFF_SCALE, category_name
from secondear.records.round import answer_of, choices
from secondear.records.rubric import Dimension, Rubric
from secondear.records.score import REVIEW, Score
from secondear.records.selection import field_name
from secondear.store import assessments
from secondear.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class PersonAnswer:
    key: str
    id: str
    dimension: str
    rater: str
    blind: bool  # False if it was given on the call's page, with the judge's scores in view
    answer: str  # an anchor's name, "not_applicable" or "cannot_tell"
    value: float | None  # on a scale or pass/fail
    note: str


def answers_for_tuning(
    space: Workspace, rubric: Rubric, left_out: Counter[str] | None = None
) -> list[PersonAnswer]:
    """Returns people's answers to the rubric's present wording, in order of conversation id.

    Answers on its dimensions that cannot be used are counted in `left_out`, by reason.
    """
    left_out = Counter() if left_out is None else left_out
    space.require_conversations()
    with space.database.reading() as db:
        keys = assessments.answered_keys(db)
        judges = assessments.sources_in_use(db, ["judge"], by_first_use=True)
    wordings = first_wordings(judges)
    dimensions = {dimension.name: dimension for dimension in rubric.dimensions}
    answers = []
    for scored in space.scored(keys):
        for assessment in scored.assessments:
            source = assessment.source
            if source.kind not in ("person", "reviewer") or source == REVIEW or assessment.repeat:
                continue
            for score in assessment.scores:
                if not (dimension := dimensions.get(field_name(score.metric, dimensions))):
                    continue
                wording = source.metric(score.metric).definition or wordings.get(dimension.name)
                answer = _as_anchor(dimension, score)
                if wording and wording != dimension.metric.definition:
                    left_out[REWORDED] += 1
                elif dimension.answer == "text":
                    left_out[FREE_TEXT] += 1
                elif answer not in choices(dimension):
                    left_out[OFF_SCALE] += 1
                else:
                    answers.append(
                        PersonAnswer(
                            key=scored.conversation.key,
                            id=scored.id,
                            dimension=dimension.name,
                            rater=source.name,
                            blind=source.kind == "person",
                            answer=answer,
                            value=score.value,
                            note=score.reason,
                        )
                    )
    return answers


def _as_anchor(dimension: Dimension, score: Score) -> str:
    answer = answer_of(dimension, score)
    return answer if answer in choices(dimension) else category_name(answer)
