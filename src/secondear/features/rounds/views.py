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


def new_round_lines(new_round: NewRound) -> list[str]:
    items = ", ".join(f"{count:,} {_PURPOSES[purpose]}" for purpose, count in new_round.items.items())
    each = ", ".join(
        f"{rater} {numbers.length(hours * 3600)}" for rater, hours in new_round.hours_by_rater.items()
    )
    by_rater = f": {each}" if each else ""
    lines = [
        f"Round {new_round.number} has {items}." if new_round.number else f"It would have {items}.",
        f"Rating takes roughly {numbers.length(new_round.hours * 3600)} in all{by_rater}.",
    ]
    if new_round.links:
        lines.append(SHOWN_ONCE)
    return lines


def new_round_summary(new_round: NewRound) -> Iterator[RenderableType]:
    yield from map(text, new_round_lines(new_round))
    yield from (text(f"{token.name}: {token.link}") for token in new_round.links)
    if new_round.links:
        yield text('The links work while "secondear serve" runs.')


def rounds_summary(every: Sequence[RoundProgress]) -> Iterator[RenderableType]:
    rows = table("Round", "Name", "Items", "Rated", "To settle", "")
    for progress in every:
        cells = (
            progress.round.number,
            progress.round.name,
            f"{progress.items:,}",
            f"{progress.done:,} of {progress.assigned:,}",
            sum(not dispute.settled for dispute in progress.disputes),
            "closed" if progress.round.closed else "",
        )
        rows.add_row(*map(text, cells))
    yield (
        rows if every else text('There are no rounds. Start one with "secondear round create --rater NAME".')
    )


def round_summary(progress: RoundProgress) -> Iterator[RenderableType]:
    yield from rounds_summary([progress])
    figures: list[tuple[str, str, numbers.Unit]] = []
    if progress.asks_for("scale"):
        figures += [("Within one of the others", "within_one", "share"), ("Severity", "severity", "change")]
    if progress.asks_for("category"):
        figures.append(("Same category as the others", "same_category", "share"))
    figures.append(("Right in practice", "practice_right", "share"))
    raters = table("Rater", "Rated", "Median time", *(heading for heading, _, _ in figures))
    for rater_progress in progress.raters:
        raters.add_row(
            text(rater_progress.rater),
            f"{rater_progress.done:,} of {rater_progress.assigned:,}",
            "n/a" if rater_progress.median_seconds is None else numbers.length(rater_progress.median_seconds),
            *(interval_text(getattr(rater_progress, key), unit) for _, key, unit in figures),
        )
    alphas = table("Dimension", f"Agreement ({'' if progress.asks_for('category') else 'ordinal '}alpha)")
    for dimension, alpha in progress.alpha.items():
        alphas.add_row(text(dimension), estimate_text(alpha, "number"))
    disputes = table("To settle", "", "")
    for dispute in [dispute for dispute in progress.disputes if not dispute.settled][:_DISPUTES_SHOWN]:
        answers = ", ".join(f"{rater} {answer}" for rater, answer in dispute.answers.items())
        disputes.add_row(text(dispute.id), text(dispute.dimension), text(answers))
    for part in (raters, alphas, disputes):
        if part.row_count:
            yield ""
            yield part
