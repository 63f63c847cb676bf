"""The shape that a judge must answer in, and the check that it did."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from secondear.records.conversation import Turn
from secondear.records.reply import Reply
from secondear.records.rubric import Dimension, Rubric
from secondear.records.score import Moment, Score, Status
from secondear.text.quoting import phrases_in, words
from secondear.text.written import outer_braces, storable

MOST_MOMENTS = 3
_SHORTEST_MOMENT_S = 0.5
_LONGEST_ANSWER = 500
_ANSWERED = "answered"
_ENDINGS = {
    "length": "the reply was cut short",
    "content_filter": "the provider blocked the reply",
    "unreadable": "the server sent something other than a model's answer; check its address, and read "
    'what it sent with "secondear export replies.jsonl --table replies"',
}


class Unusable(Exception):
    """A reply that gives no valid score on some dimension."""


def answer_schema(rubric: Rubric) -> dict[str, Any]:
    if "audio" in rubric.sees:
        place = {"start_s": {"type": "number"}, "end_s": {"type": "number"}}
    else:
        place = {"turn": {"type": "integer"}}
    return _object(**{dimension.name: _entry_schema(dimension, place) for dimension in rubric.dimensions})


def how_to_answer(dimension: Dimension, listens: bool) -> str:
    """What a judge is told under a dimension that is answered in words."""
    if dimension.answer == "scale":
        return ""
    how = 'As "score", give the name of one category.'
    if dimension.answer == "text":
        how = f'Write the text in "answer", with "{_ANSWERED}" as "score". Otherwise leave it empty.'
    quoting = "" if listens else ' With each moment give "quote": a few words copied exactly from that turn.'
    return f"\n{how}{quoting}"


def with_true_quotes(score: Score, turns: Sequence[Turn]) -> Score:
    """Drops each citation whose quote is not in its turn, since the turn's number is then in doubt too."""
    moments = tuple(
        moment
        for moment in score.moments
        if moment.turn is None or _is_in(moment.quotes.get("quote"), turns[moment.turn])
    )
    return replace(score, moments=moments)


def read_answer(reply: Reply, rubric: Rubric, span_s: tuple[float, float], turns: int) -> list[Score]:
    """Times count from the start of `span_s`. Evidence that points outside the conversation is dropped."""
    text = _after_reasoning(reply.text).strip()
    try:
        if not text:
            raise Unusable("the reply was empty")
        try:
            answer = json.loads(outer_braces(text), strict=False)
        except (ValueError, RecursionError):
            raise Unusable("the reply was not valid JSON") from None
        return [
            _read_score(dimension, answer.get(dimension.name), span_s, turns)
            for dimension in rubric.dimensions
        ]
    except Unusable as problem:
        raise Unusable(_ENDINGS.get(reply.finish or "", str(problem))) from None


def _after_reasoning(text: str) -> str:
    """Drops the model's reasoning, so that a draft in it is never taken for the answer.

    Not `reply.said`, which would also cut at such a tag where a reason quotes it.
    """
    _, end, after = text.partition("</think>")
    if text.lstrip().startswith("<think>"):
        return after  # nothing, if it was cut short while reasoning
    if not end:
        return text
    answer = outer_braces(text)
    with suppress(ValueError, RecursionError):
        if end in answer and json.loads(answer, strict=False):
            return text  # the tag is only quoted
    return after  # the chat template wrote the opening tag


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _entry_schema(dimension: Dimension, place: dict[str, Any]) -> dict[str, Any]:
    string = {"type": "string"}
    quote = {"quote": string} if dimension.answer != "scale" and "turn" in place else {}
    evidence = {"type": "array", "items": _object(**place, **quote), "maxItems": MOST_MOMENTS}
    text = {"answer": string} if dimension.answer == "text" else {}
    # The reason comes first, so that the score can follow from it.
    return _object(reason=string, moments=evidence, score=_score_schema(dimension), **text)


def _is_in(quote: str | None, turn: Turn) -> bool:
    """Case, spacing and punctuation may differ, but no word may."""
    if quote is None:
        return True
    said = " ".join([turn.text, *(f"{call.name} {call.arguments}" for call in turn.tool_calls)])
    phrase = " ".join(words(quote))
    return bool(phrase and phrases_in({phrase}, [said]))


def _abstentions(dimension: Dimension) -> list[str]:
    return ["not_applicable", "cannot_tell"] if dimension.not_applicable else ["cannot_tell"]


def _score_schema(dimension: Dimension) -> dict[str, Any]:
    if dimension.answer != "scale":
        return {"type": "string", "enum": [*(dimension.anchors or [_ANSWERED]), *_abstentions(dimension)]}
    if dimension.is_pass_fail:
        return {"type": "string", "enum": [*dimension.points, *_abstentions(dimension)]}
    points = sorted(dimension.points.values())
    number = {"type": "integer", "enum": points, "minimum": points[0], "maximum": points[-1]}
    return {"anyOf": [number, {"type": "string", "enum": _abstentions(dimension)}]}


def _read_score(dimension: Dimension, answer: Any, span_s: tuple[float, float], turns: int) -> Score:
    if (
        not isinstance(answer, dict)
        or answer.get("score") is None
        or not isinstance(answer.get("reason"), str)
    ):
        raise Unusable(f'the reply had no score with a reason for "{dimension.name}"')
    said = str(answer["score"]).strip().lower().removesuffix(".0")
    reason = storable(answer["reason"].strip())
    if said in _abstentions(dimension):
        status: Status = "cannot_tell" if said == "cannot_tell" else "not_applicable"
        return Score(metric=dimension.name, status=status, reason=reason)
    if dimension.answer == "scale" and said not in dimension.points:
        raise Unusable(f'the reply gave {said[:20]!r} for "{dimension.name}", which is not on its scale')
    cited = answer["moments"] if isinstance(answer.get("moments"), list) else []
    moments = (_moment(dimension.name, entry, span_s, turns) for entry in cited if isinstance(entry, dict))
    return Score(
        metric=dimension.name,
        value=float(dimension.points[said]) if dimension.answer == "scale" else None,
        answer=None
        if dimension.answer == "scale"
        else _answer_in_words(dimension, said, answer.get("answer")),
        reason=reason,
        moments=tuple(filter(None, moments))[:MOST_MOMENTS],
    )


def _answer_in_words(dimension: Dimension, said: str, text: Any) -> str:
    if dimension.answer == "category":
        category = re.sub(r"[\s-]+", "_", said)
        if category not in dimension.anchors:
            raise Unusable(
                f'the reply gave {said[:20]!r} for "{dimension.name}", which is not a category of it'
            )
        return category
    if said != _ANSWERED or not isinstance(text, str) or not text.strip():
        raise Unusable(f'the reply had no text for "{dimension.name}"')
    line = storable(" ".join(text.split()))
    return line if len(line) <= _LONGEST_ANSWER else f"{line[:_LONGEST_ANSWER]}…"


def _moment(kind: str, entry: dict[str, Any], span_s: tuple[float, float], turns: int) -> Moment | None:
    turn = entry.get("turn")
    start_s = entry.get("start_s")
    end_s = entry.get("end_s")
    if isinstance(turn, int) and 0 <= turn < turns:
        quote = storable(entry["quote"].strip()) if isinstance(entry.get("quote"), str) else ""
        return Moment(kind=kind, turn=turn, quotes={"quote": quote[:_LONGEST_ANSWER]} if quote else {})
    length_s = span_s[1] - span_s[0]
    if (
        isinstance(start_s, int | float)
        and isinstance(end_s, int | float)
        and 0 <= start_s <= end_s
        and start_s < length_s
    ):
        end_s = min(max(end_s, start_s + _SHORTEST_MOMENT_S), length_s)
        return Moment(kind=kind, start_s=round(span_s[0] + start_s, 2), end_s=round(span_s[0] + end_s, 2))
    return None
