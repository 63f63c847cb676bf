"""Text for a terminal. Users' text is never taken for markup or for control codes."""

import re

from rich.table import Table
from rich.text import Text

from secondear.records.estimate import Estimate
from secondear.records.verdict import Standing
from secondear.render import numbers, wording
from secondear.render.numbers import Unit

# By tone, which is how the style sheet names them.
COLOURS = {"good": "green", "severe": "red", "moderate": "yellow", "minor": "yellow"}


def text(value: object, style: str = "") -> Text:
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", str(value)), style)


def table(*headers: str) -> Table:
    borderless = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headers))
    for header in headers:
        borderless.add_column(text(header), overflow="fold")
    return borderless


def standing_text(standing: Standing) -> Text:
    return text(wording.standing(standing), COLOURS[wording.tone(standing.name)])


def interval_text(estimate: Estimate, unit: Unit) -> Text:
    """Formats an estimate and its interval without n, for a table that has a column for n."""
    if estimate.value is None:
        return text("n/a", "dim")
    return text(numbers.number(estimate.value, unit)) + text(f" ({numbers.interval(estimate, unit)})", "dim")


def estimate_text(estimate: Estimate, unit: Unit) -> Text:
    if estimate.value is None:
        return text(f"n/a ({estimate.reason})", "dim")
    detail = f" {numbers.interval_and_n(estimate, unit)}"
    return text(numbers.number(estimate.value, unit)) + text(detail, "dim")
