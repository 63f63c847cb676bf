"""Rating rounds in words."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from secondear.features.rounds.analysis.progress import RoundProgress
from secondear.features.rounds.rounds import NewRound
from secondear.render import numbers
from secondear.render.terminal import estimate_text, interval_text, table, text

SHOWN_ONCE = "Each link or token is personal, and is shown only now. A lost one can be replaced."
_PURPOSES = {
    "drawn": "drawn at random",
    "flagged": "flagged",
    "planted": "planted clips and their originals",
    "practice": "for practice",
}
_DISPUTES_SHOWN = 20


def new_round_lines(made: NewRound) -> list[str]:
    items = ", ".join(f"{count:,} {_PURPOSES[purpose]}" for purpose, count in made.items.items())
    each = ", ".join(
        f"{rater} {numbers.length(hours * 3600)}" for rater, hours in made.hours_by_rater.items()
    )
    return [
        f"Round {made.number} has {items}." if made.number else f"It would have {items}.",
        f"Rating takes roughly {numbers.length(made.hours * 3600)} in all{f': {each}' * bool(each)}.",
        *[SHOWN_ONCE] * bool(made.links),
    ]


def new_round_summary(made: NewRound) -> Iterator[RenderableType]:
    yield from map(text, new_round_lines(made))
    yield from (text(f"{token.name}: {token.link}") for token in made.links)
    if made.links:
        yield text('The links work while "secondear serve" runs.')


def rounds_summary(every: Sequence[RoundProgress]) -> Iterator[RenderableType]:
    rows = table("Round", "Name", "Items", "Rated", "To settle", "")
    for one in every:
        cells = (
            one.round.number,
            one.round.name,
            f"{one.items:,}",
            f"{one.done:,} of {one.assigned:,}",
            sum(not d.settled for d in one.disputes),
            "closed" * one.round.closed,
        )
        rows.add_row(*map(text, cells))
    yield (
        rows if every else text('There are no rounds. Start one with "secondear round create --rater NAME".')
    )


def round_summary(progress: RoundProgress) -> Iterator[RenderableType]:
    yield from rounds_summary([progress])
    raters = table(
        "Rater", "Rated", "Median time", "Within one of the others", "Severity", "Right in practice"
    )
    for one in progress.raters:
        raters.add_row(
            text(one.rater),
            f"{one.done:,} of {one.assigned:,}",
            "n/a" if one.median_seconds is None else numbers.length(one.median_seconds),
            interval_text(one.within_one, "share"),
            interval_text(one.severity, "change"),
            interval_text(one.practice_right, "share"),
        )
    alphas = table("Dimension", "Agreement (ordinal alpha)")
    for dimension, alpha in progress.alpha.items():
        alphas.add_row(text(dimension), estimate_text(alpha, "number"))
    disputes = table("To settle", "", "")
    for dispute in [dispute for dispute in progress.disputes if not dispute.settled][:_DISPUTES_SHOWN]:
        answers = ", ".join(f"{rater} {answer}" for rater, answer in dispute.answers.items())
        disputes.add_row(text(dispute.id), text(dispute.dimension), text(answers))
    for part in (raters, alphas, disputes):
        yield from ("", part) * bool(part.row_count)
