"""The workspace's answers by people, on the conversations that a judge can be asked about."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from secondear.features.improve.analysis.labels import Labelled
from secondear.features.validation.answers_for_tuning import PersonAnswer, answers_for_tuning
from secondear.records.rubric import Dimension
from secondear.records.scored import ScoredConversation
from secondear.scorers.model_judge.context import why_not_applicable
from secondear.scorers.model_judge.judge import ModelJudge
from secondear.workspace import Workspace

# Three examples for each dimension must fit in one request, beside the call.
_EXAMPLE_AUDIO_S = 300


@dataclass(frozen=True, kw_only=True)
class Labels:
    dimensions: Sequence[Dimension]
    labelled: list[Labelled]
    conversations: dict[str, ScoredConversation]
    warnings: list[str]


def read_labels(space: Workspace, judge: ModelJudge, dimensions: Sequence[Dimension]) -> Labels:
    left_out: Counter[str] = Counter()
    names = {dimension.name for dimension in dimensions}
    by_key: dict[str, list[PersonAnswer]] = defaultdict(list)
    for answer in answers_for_tuning(space, judge.rubric, left_out):
        if answer.dimension not in names:
            continue
        if answer.answer == "cannot_tell":
            left_out["the person could not tell"] += 1
        else:
            by_key[answer.key].append(answer)
    labelled = []
    conversations = {}
    for scored in space.scored(list(by_key)):
        conversation = scored.conversation
        given = by_key[conversation.key]
        if reason := _obstacle(judge, scored):
            left_out[reason] += len(given)
            continue
        answers = defaultdict(list)
        notes = defaultdict(list)
        for answer in sorted(given, key=lambda answer: (answer.rater, answer.blind)):
            answers[answer.dimension].append(answer.answer)
            if answer.note:
                notes[answer.dimension].append(answer.note)
        is_long = judge.listens and (scored.duration_s or 0) > _EXAMPLE_AUDIO_S / len(dimensions)
        conversations[conversation.key] = scored
        labelled.append(
            Labelled(
                key=conversation.key,
                id=scored.id,
                group=conversation.user or scored.id,
                answers=dict(answers),
                notes=dict(notes),
                suits_an_example=not is_long,
            )
        )
    warnings = [f"Left out {count:,} of people's answers: {reason}." for reason, count in left_out.items()]
    return Labels(dimensions=dimensions, labelled=labelled, conversations=conversations, warnings=warnings)


def _obstacle(judge: ModelJudge, scored: ScoredConversation) -> str | None:
    if scored.conversation.origin == "planted":
        return "of a planted clip"  # its original could lie in the other part
    if why_not_applicable(scored, judge.rubric):
        return "the rubric is not for that conversation"
    return judge.obstacle(scored)
