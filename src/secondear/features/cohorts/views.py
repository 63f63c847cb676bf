"""Cohorts in words."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.padding import Padding

from secondear.features.cohorts.analysis import phrases
from secondear.features.cohorts.analysis.findings import CohortsResult
from secondear.records.cohort import Cohort
from secondear.render.numbers import counted
from secondear.render.terminal import table, text

TONES = {True: "worse", False: "better", None: "differs"}  # by an effect's `worse`
_SHOWN = 10


def headline(result: CohortsResult) -> str:
    if not result.tested:
        return "No cohort is large enough to test"
    if not result.findings:
        return "No cohort stands out"
    return f"{counted(len(result.findings), 'cohort stands', 'cohorts stand')} out"


def scope(result: CohortsResult) -> str:
    reference = f"the baseline {result.baseline}" if result.baseline else "the rest"
    return (
        f"{counted(result.tested, 'comparison')} with {reference}, "
        f"on {counted(result.conversations, 'conversation')} and {counted(len(result.metrics), 'metric')}. "
        f"Attributes: {', '.join(result.attributes) or 'none'}."
    )


def cohorts_summary(result: CohortsResult) -> Iterator[RenderableType]:
    yield text(f"{headline(result)}.", "bold")
    yield text(scope(result), "dim")
    yield text(result.rows, "dim")
    for number, finding in enumerate(result.findings[:_SHOWN], 1):
        lines = [
            *(text(f"Also {phrases.clause(effect, result.baseline)}") for effect in finding.related),
            *(text(warning, "yellow") for warning in finding.warnings),
            text(f"For example: {', '.join(str(example.get('id')) for example in finding.examples)}", "dim"),
        ]
        yield text(f"\n{number}. {finding.sentence}", "bold")
        yield from (Padding(line, (0, 0, 0, 3), expand=False) for line in lines)
    if len(result.findings) > _SHOWN:
        yield text(f"\n--out and --json have the other {len(result.findings) - _SHOWN}.")
    if result.saved:
        yield text(f"\nSaved. Use it as --where cohort={result.saved.name}")


def saved_summary(saved: Sequence[Cohort]) -> Iterator[RenderableType]:
    rows = table("Cohort", "Where", "Since", "Until")
    for cohort in saved:
        rows.add_row(
            *(text(cell or "") for cell in (cohort.name, "; ".join(cohort.where), cohort.since, cohort.until))
        )
    yield rows if saved else text('No cohort is saved. "secondear cohorts --save NAME" saves a finding.')
