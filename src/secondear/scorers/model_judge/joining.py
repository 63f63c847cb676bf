"""One score for a long call, from the scores that its parts got."""

from collections.abc import Sequence
from dataclasses import replace

from secondear.records.rubric import Dimension
from secondear.records.score import Score
from secondear.scorers.model_judge.answers import MOST_MOMENTS


def joined_score(dimension: Dimension, by_part: Sequence[Score]) -> Score:
    """Joins the parts' scores on one dimension. They are given in the order of the call."""
    if dimension.answer == "scale":
        return _lowest(by_part)
    if dimension.answer == "category":
        return _one_answer(by_part)
    return _all_texts(by_part)


def _lowest(scores: Sequence[Score]) -> Score:
    """A call is as good as its worst part."""
    worst = min(scores, key=lambda s: (s.value is None, s.value, s.status == "not_applicable"))
    return replace(worst, reason=f"Lowest of {len(scores)} parts: {worst.reason}")


def _one_answer(scores: Sequence[Score]) -> Score:
    answered = [number for number, score in enumerate(scores) if score.answer is not None]
    if not answered:  # "cannot tell" on any part outweighs "not applicable" on the others
        return min(scores, key=lambda score: score.status == "not_applicable")
    # What a call was for shows at its start, but how it turned out shows only at its end.
    number = answered[-1] if scores[0].metric == "outcome" else answered[0]
    return replace(scores[number], reason=f"Part {number + 1} of {len(scores)}: {scores[number].reason}")


def _all_texts(scores: Sequence[Score]) -> Score:
    """Each part's text tells of that part only, so all are kept."""
    answered = [score for score in scores if score.answer is not None]
    if len(answered) < 2:
        return _one_answer(scores)
    return replace(
        answered[0],
        answer=" ".join(dict.fromkeys(score.answer or "" for score in answered)),
        reason=f"From {len(answered)} of {len(scores)} parts: {answered[0].reason}",
        moments=tuple(moment for score in answered for moment in score.moments)[:MOST_MOMENTS],
    )
