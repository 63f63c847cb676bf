"""A label as a chat, to tune a language model on."""

from secondear.records.labels import Target
from secondear.scorers.small.features import Transcript

_LONGEST_TRANSCRIPT = 4000  # characters, from its end


def answers_for(target: Target) -> dict[str, float]:
    """Returns the allowed answers with their values.

    Each is one token in any model, so one step gives the chance of all.
    """
    if target.is_binary:
        return {"fail": 0, "pass": 1} if target.flags_low else {"no": 0, "yes": 1}
    low, high = target.metric.low or 0, target.metric.high or 0
    if low >= 0 and 2 <= high <= 9 and low % 1 == high % 1 == 0:
        return {str(point): point for point in range(int(low), int(high) + 1)}
    return {str(point): low + (high - low) * point / 9 for point in range(10)}


def answer_of(target: Target, value: float) -> str:
    answers = answers_for(target)
    return min(answers, key=lambda name: abs(answers[name] - value))


def question_for(target: Target, turns: Transcript) -> list[dict[str, str]]:
    question = target.question or f"Rate the conversation on: {target.metric.name.replace('_', ' ')}."
    lines = (
        f"{turn.role or 'speaker'}: {' '.join(turn.text.split())}"
        for turn in turns
        if turn.text and turn.role not in ("system", "tool")
    )
    return [
        {"role": "system", "content": f"{question}\nAnswer with one of: {', '.join(answers_for(target))}."},
        {"role": "user", "content": "\n".join(lines)[-_LONGEST_TRANSCRIPT:]},
    ]
