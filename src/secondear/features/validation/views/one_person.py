"""One person's agreement, and what an edit flipped, in the terminal."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import RenderableType

from secondear.features.validation.analysis.findings import OnePerson
from secondear.features.validation.views import wording
from secondear.render.terminal import text

if TYPE_CHECKING:
    from secondear.features.validation.flips import Flips

_MOST_LISTED = 10
_MOST_LISTED_OF_SEVERAL = 3
_LONGEST_REASON = 240
_COLOURS = {"better": "green", "worse": "red", "neither": "dim"}


def one_person_text(readings: Sequence[OnePerson], details: bool) -> Iterator[RenderableType]:
    most = _MOST_LISTED if len(readings) == 1 else _MOST_LISTED_OF_SEVERAL
    for reading in readings:
        yield text(reading.sentence, "bold") + text(f" ({reading.dimension}, by {reading.judge})")
        yield from (text(f"  {caveat}", "yellow") for caveat in reading.caveats)
        listed = reading.disagreements if details else reading.disagreements[:most]
        for pair in listed:
            yield text(f"  {pair.id}: you said {pair.your_answer}, and it said {pair.judge_answer}.")
            yield from _reasons(("You", pair.your_note), ("Judge", pair.judge_reason))
        yield from _rest(len(reading.disagreements) - len(listed))
        yield ""


def flips_text(changes: Sequence["Flips"], details: bool) -> Iterator[RenderableType]:
    for change in changes:
        yield text(f"{change.dimension}, by {change.judge}: ", "bold") + text(wording.flipped(change))
        for kind, colour in _COLOURS.items():
            flips = [flip for flip in change.flips if flip.change == kind]
            listed = flips if details else flips[:_MOST_LISTED]
            for flip in listed:
                moved = f"{flip.id} went from {flip.before} to {flip.after}"
                yield text(f"  {kind.capitalize()}: ", colour) + text(
                    f"{moved}, and people said {', '.join(flip.people)}."
                )
                yield from _reasons(("People", flip.people_note), ("Judge, now", flip.reason_after))
            yield from _rest(len(flips) - len(listed))
        yield ""


def _reasons(*reasons: tuple[str, str | None]) -> Iterator[RenderableType]:
    for who, reason in reasons:
        if line := " ".join((reason or "").split()):
            cut = "..." if len(line) > _LONGEST_REASON else ""
            yield text(f"    {who}: {line[:_LONGEST_REASON]}{cut}", "dim")


def _rest(count: int) -> Iterator[RenderableType]:
    if count:
        yield text(f"  --details lists the other {count:,}.", "dim")
