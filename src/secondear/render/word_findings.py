"""What was misheard, misspoken, made up or wrongly claimed, in plain words."""

from secondear.records.score import Moment

_LONGEST_QUOTE = 200
_SENTENCES = {
    "misheard_value": "The platform misheard the caller.",
    "misspoken_value": "The agent's voice did not say what the agent meant.",
    "wrong_readback": "The agent read a value back wrongly.",
    "invented_argument": "The agent passed a tool a value that nobody had given it.",
    "unbacked_claim": "The agent said that something was done, but no tool call did it.",
    "voicemail": "The call reached voicemail.",
    "phone_menu": "The call reached a phone menu.",
}
_DISAGREEMENTS = {
    "misheard_value": "The platform and our transcription disagree on what the caller said.",
    "misspoken_value": "The agent's text and our transcription of its voice disagree.",
}
# Our own recogniser errs too, so its version is not called what was said.
_DISAGREEING_SIDES = {
    "misheard_value": {"said": "we heard", "heard": "the platform heard"},
    "misspoken_value": {"said": "we heard", "heard": "we heard"},
}


def finding(moment: Moment) -> str:
    """Says what happened and why it matters, without the quotes."""
    measured = moment.measurements
    sentences = [_DISAGREEMENTS[moment.kind] if is_disagreement(moment) else _SENTENCES[moment.kind]]
    if measured.get("in_tool_call") and moment.kind != "invented_argument":
        sentences.append("The value went on into a tool call.")
    if measured.get("corrected"):
        sentences.append("The caller corrected it.")
    return " ".join(sentences)


def is_disagreement(moment: Moment) -> bool:
    return moment.kind in _DISAGREEMENTS and bool(moment.measurements.get("disagreement"))


def versions(moment: Moment) -> list[tuple[str, str]]:
    """Returns each quote with its plain name, to be shown side by side."""
    names = _DISAGREEING_SIDES[moment.kind] if is_disagreement(moment) else {}
    return [
        (names.get(name) or name.replace("_", " "), _shortened(words))
        for name, words in moment.quotes.items()
    ]


def with_versions(text: str, moment: Moment) -> str:
    """Adds the quotes to a sentence, as in: Said "MZ30GI", heard "MZ30GY"."""
    quoted = ", ".join(
        f'{name} "{words}"' if words not in ("", "(nothing)") else f"{name} nothing"
        for name, words in versions(moment)
    )
    return f"{text} {quoted[0].upper()}{quoted[1:]}." if quoted else text


def _shortened(words: str) -> str:
    return words if len(words) <= _LONGEST_QUOTE else f"{words[:_LONGEST_QUOTE]}…"
