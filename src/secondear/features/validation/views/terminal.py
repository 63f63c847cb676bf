"""`validate`, `calibrate`, `estimate` and `recheck` in the terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

from rich.console import RenderableType

from secondear.features.validation.analysis.calibration import CalibrationResult, Gain
from secondear.features.validation.analysis.corrected import EstimateResult
from secondear.features.validation.analysis.findings import (
    Agreement,
    Comparison,
    Confusion,
    JudgeValidation,
    Rater,
    ValidationResult,
)
from secondear.features.validation.views import wording
from secondear.features.validation.views.one_person import flips_text, one_person_text
from secondear.records.verdict import Standing
from secondear.render import numbers
from secondear.render.terminal import estimate_text, interval_text, standing_text, table, text

if TYPE_CHECKING:
    from secondear.features.validation.recheck import RecheckResult

_HEADERS = ("Verdict", "Items scored", "Ranking: judge minus person", "Bias", "Within one point")
_CATEGORY_HEADERS = ("Verdict", "Items scored", "Kappa: judge minus person")
_MOST_STRATA = 30


def validation_text(validation: ValidationResult, details: bool, by_asked: bool) -> Iterator[RenderableType]:
    yield from flips_text(getattr(validation, "flips", ()), details)
    yield from one_person_text(validation.one_person, details)
    yield text(wording.headline(validation), "bold")
    steps = {(reading.judge, reading.dimension): reading.to_be_trusted for reading in validation.one_person}
    # Results against a single rater were summed up above, so tables list them only with --details or --by.
    hides_rows = bool(steps) and not (details or by_asked)
    has_tables = not hides_rows or len(steps) < len(validation.results)
    is_alone = len(validation.results) == 1 and not steps
    for judge, group in groupby(validation.results, lambda result: result.judge):
        results = list(group)
        if judge:
            tabled = [r for r in results if not (hides_rows and (judge, r.dimension) in steps)]
            yield from _verdict_tables(judge, tabled, by_asked)
        if has_tables:
            yield ""
        for result in results:
            with_verdict = (judge, result.dimension) in steps
            yield from _explained(result, details or is_alone or not judge, with_verdict)
        yield from _next_steps(
            [replace(r, next_step=steps.get((judge or "", r.dimension), r.next_step)) for r in results]
        )
    if validation.comparisons:
        yield from ("", _comparison_table(validation.comparisons))
    if details and validation.raters:
        yield from ("", _rater_table(validation.raters))
    yield ""
    yield text(validation.rows)
    stored = "The verdicts are stored. " if validation.stored else ""
    yield text(f"Intervals are 95%. {stored}--details, --json and --out FILE.html give every figure.", "dim")


def _verdict_tables(
    judge: str, results: Sequence[JudgeValidation], with_strata: bool
) -> Iterator[RenderableType]:
    for answer, headers, cells in (
        ("scale", _HEADERS, _cells),
        ("category", _CATEGORY_HEADERS, _category_cells),
    ):
        verdicts = table(judge, *headers)
        for result in results:
            if result.answer != answer:
                continue
            verdicts.add_row(text(result.dimension), *cells(result))
            if with_strata:
                for stratum in result.strata[:_MOST_STRATA]:
                    verdicts.add_row(text(f"  {stratum.attribute} {stratum.value}"), *cells(stratum))
        if verdicts.row_count:
            yield from ("", verdicts)


def _comparison_table(comparisons: Sequence[Comparison]) -> RenderableType:
    rows = table("Side by side", "", "Difference in rank correlation", "")
    for comparison in comparisons:
        rows.add_row(
            text(comparison.dimension),
            text(" minus ".join(comparison.judges)),
            estimate_text(comparison.spearman_judge_mean, "change"),
            text(wording.comparison(comparison)),
        )
    return rows


def _rater_table(raters: Sequence[Rater]) -> RenderableType:
    rows = table("Rater", "Dimension", "Severity (below 0 is harsh)", "Agreement with the others")
    for rater in raters:
        rows.add_row(
            text(rater.rater),
            text(rater.dimension),
            estimate_text(rater.severity, "change"),
            estimate_text(rater.agreement, "number"),
        )
    return rows


def _cells(agreement: Agreement) -> Sequence[RenderableType]:
    return (
        standing_text(Standing(agreement.verdict, agreement.reason)),
        wording.scored_items(agreement),
        interval_text(agreement.spearman_gap, "change"),
        interval_text(agreement.bias, "change"),
        interval_text(agreement.within_one, "share"),
    )


def _category_cells(agreement: Agreement) -> Sequence[RenderableType]:
    return (*_cells(agreement)[:2], interval_text(agreement.kappa_gap, "change"))


def _confusion(confusion: Confusion) -> RenderableType:
    """The columns are numbered, so that long names still fit."""
    counts = table("  People (down), judge (across)", *map(str, range(1, len(confusion.categories) + 1)))
    for place, (category, row) in enumerate(zip(confusion.categories, confusion.counts, strict=True)):
        cells = (text(f"{count:,}", "bold" if column == place else "") for column, count in enumerate(row))
        counts.add_row(text(f"  {place + 1} {category}"), *cells)
    return counts


def _explained(result: JudgeValidation, details: bool, with_verdict: bool) -> Iterator[RenderableType]:
    verdict = f" ({result.verdict.replace('_', ' ')})" if with_verdict else ""
    yield text(f"{result.dimension}{verdict}: ", "bold") + text(result.reason)
    yield from (text("  Warning: ", "yellow") + text(warning) for warning in result.warnings)
    if result.verdict == "trusted" and result.languages is not None:
        yield text(f"  Languages covered: {', '.join(result.languages) or 'none has 10 rated items'}.")
    if not (details or result.confusion):
        return
    figures = table("", "")
    for key, name, unit in wording.CATEGORY_FIGURES if result.confusion else wording.FIGURES:
        if (estimate := getattr(result, key)).value is not None:
            figures.add_row(text(f"  {name}"), estimate_text(estimate, unit))
    if test := result.alt_test:
        rates = (
            f"winning rate {test.winning_rate:.2f}, advantage probability {test.advantage_probability:.2f}"
        )
        figures.add_row("  Alternative annotator test", f"{rates} ({test.people} people)")
    for disagreement in result.disagreements[:3]:
        scores = (
            f"judge {disagreement.judge_score:.3g}, people {disagreement.human_mean:.3g}. "
            f"{(disagreement.judge_reason or '')[:200]}"
        )
        figures.add_row(text(f"  Far apart on {disagreement.id}"), text(scores))
    yield figures
    if result.confusion and result.n_items:
        yield from ("", _confusion(result.confusion), "")


def _next_steps(results: Sequence[JudgeValidation]) -> Iterator[RenderableType]:
    for step in dict.fromkeys(result.next_step for result in results):
        dimensions = ", ".join(result.dimension for result in results if result.next_step == step)
        yield text(f"Next, for {dimensions}: " if len(results) > 1 else "Next: ", "cyan") + text(step)


def calibration_text(calibration: CalibrationResult) -> Iterator[RenderableType]:
    for result in calibration.results:
        yield text(f"{result.judge}, {result.dimension}: ", "bold") + text(
            ", ".join(f"{score:.3g} becomes {mapped:.2f}" for score, mapped in result.points)
        )
        gains = table(f"  On {result.n_items:,} items, each held out", "Before", "After", "Change")
        gains.add_row("  Bias", *_gain_cells(result.bias, "change"))
        gains.add_row("  Mean absolute error", *_gain_cells(result.mean_absolute_error, "points"))
        gains.add_row("  Within one point", *_gain_cells(result.within_one, "share"))
        yield from (gains, "")
    if calibration.results:
        yield text(calibration.rows)
    if calibration.stored:
        names = ", ".join(dict.fromkeys(judge["name"] for judge in calibration.judges))
        yield text(f'Made {names}, which is not validated. Next, run "secondear validate".')
    elif calibration.results:
        yield text(
            "Nothing is stored from files. "
            '"secondear validate FILE --calibrate" gives the verdict after this.'
        )


def _gain_cells(gain: Gain, unit: numbers.Unit) -> list[RenderableType]:
    return [interval_text(estimate, unit) for estimate in (gain.before, gain.after, gain.change)]


def estimate_summary(estimates: EstimateResult) -> Iterator[RenderableType]:
    for result in estimates.results:
        scope = f" ({wording.group(result)})" if result.group else ""
        yield text(f"{result.judge}, {result.dimension}{scope}", "bold")
        figures = table("", "")
        unit = wording.unit(result)
        figures.add_row("  Corrected", estimate_text(result.corrected, unit))
        figures.add_row("  People alone", estimate_text(result.humans_only, unit))
        figures.add_row("  Judge alone, uncorrected", estimate_text(result.judge_only, unit))
        yield figures
        yield text(f"  {wording.plan(result)}")
        yield from (text("  Warning: ", "yellow") + text(warning) for warning in result.warnings)
        yield ""
    yield text(estimates.rows)
    yield text("Intervals are 95%. They hold if the rated items were drawn at random.", "dim")


def recheck_text(check: "RecheckResult") -> Iterator[RenderableType]:
    if check.stale:
        yield text(f"The scores of {', '.join(check.stale)} moved, so the verdicts are stale.", "bold")
        yield text('Next, run "secondear validate", which now uses the new scores.')
    elif any(drift.moved is None for drift in check.results):
        yield text("Too few items were scored again to tell. The verdicts are as they were.", "bold")
    else:
        yield text("No move in the scores is shown. The verdicts stand.", "bold")
    moves = table("", "", "Items", "New minus old", "Change in agreement with people", "")
    for drift in check.results:
        moves.add_row(
            text(drift.judge),
            text(drift.dimension),
            numbers.counted(drift.n_items, "item"),
            interval_text(drift.shift, "change"),
            interval_text(drift.rank_change, "change"),
            text("moved" if drift.moved else "", "red"),
        )
    yield from ("", moves)
