"""The choice of a judge, in words and in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from secondear.features.step_down.analysis import Candidate, DimensionChoice, StepDownResult
from secondear.records.spending import dollars
from secondear.render import numbers
from secondear.render.terminal import interval_text, table, text


def headline(choice: DimensionChoice) -> str:
    allowing = f"allowing for {numbers.counted(choice.tried, 'judge')} tried"
    holding = [candidate for candidate in choice.candidates if candidate.holds]
    if not holding:
        return f"On {choice.dimension}, no judge is trusted, {allowing}."
    if not choice.cheapest:
        return f"On {choice.dimension}, {len(holding)} judges are trusted, but none has a known price."
    among = " of those with a known price" if len(holding) > 1 and holding[-1].usd_per_1000 is None else ""
    return f"On {choice.dimension}, the cheapest trusted judge{among} is {choice.cheapest}, {allowing}."


def cost(candidate: Candidate) -> str:
    return "free" if candidate.usd_per_1000 == 0 else dollars(candidate.usd_per_1000)


def explanation(candidate: Candidate) -> str:
    sentence = f"{candidate.judge}: {candidate.reason}"
    if candidate.learned_from:
        learned = numbers.counted(candidate.learned_from, "rated conversation")
        return f"{sentence} This leaves out {learned} that it learned from."
    return sentence


def footnote(result: StepDownResult) -> str:
    return (
        "The gap is a judge's agreement with people, less a person's. A judge holds if it is still trusted "
        f"after allowing for the number tried. The cost of this comparison was {dollars(result.cost_usd)}."
    )


def step_down_summary(result: StepDownResult) -> Iterator[RenderableType]:
    for choice in result.dimensions:
        rows = table("Judge", "Verdict", "Holds", "Gap", "n", "1,000 calls")
        for candidate in choice.candidates:
            rows.add_row(
                text(candidate.judge),
                candidate.verdict.replace("_", " "),
                text("yes", "green") if candidate.holds else "no",
                interval_text(candidate.gap, "number"),
                f"{candidate.gap.n:,}",
                cost(candidate),
            )
        yield from (text(headline(choice), "bold"), rows)
        yield from (text(explanation(candidate), "dim") for candidate in choice.candidates)
        yield ""
    yield text(footnote(result), "dim")
