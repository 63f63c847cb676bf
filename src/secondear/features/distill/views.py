"""A small judge's results, and a panel's, in words and in the terminal."""

from collections.abc import Iterator
from math import log10

from rich.console import RenderableType

from secondear.features.distill.analysis.comparison import USD_PER_CPU_HOUR, DistillResult, Option, Quality
from secondear.features.distill.labels import PanelResult
from secondear.features.rounds.views import new_round_summary
from secondear.records.spending import dollars
from secondear.render import numbers
from secondear.render.terminal import estimate_text, interval_text, table, text

_ORIGINS = {"person": "by people", "model": "by models", "data": "from the data"}
_NAMES = {
    "majority": "Majority answer",
    "patterns": "Patterns",
    "small": "Small judge",
    "cascade": "Cascade",
    "labelling all": "Labelling all",
}
_FREE_USD = 1e-6  # where the chart's log scale ends


def name(option: str) -> str:
    return _NAMES.get(option, option)


def headline(result: DistillResult) -> str:
    return f"The cheapest that is good enough: {name(result.cheapest)}."


def scope(result: DistillResult) -> str:
    origins = ", ".join(f"{count:,} {_ORIGINS[origin]}" for origin, count in result.labels.items())
    tried = ", ".join(f"{kind} {value:.3f}" for kind, value in result.cross_validation.items())
    return (
        f"{result.judge} flags where {result.flags}, from a chance of {result.flag_above:.0%}. It learned "
        f"from {result.trained_on:,} labels and was tested on {result.test.accuracy.n:,} others ({origins}). "
        f"It uses {result.features} (in cross-validation: {tried})."
    )


def promise(result: DistillResult) -> str:
    return (
        f"Good enough is differing from {result.teacher or 'the labels'} on at most "
        f"{100 * result.max_loss:g}% of conversations, and missing at most {100 * result.max_missed:g}% of "
        f"the flagged ones, with 95% confidence. A CPU hour is priced at ${USD_PER_CPU_HOUR:.2f}."
    )


def qualities(result: DistillResult) -> dict[str, Quality]:
    return {name(key): quality for key, quality in {"small": result.test, **result.baselines}.items()}


def cost(option: Option) -> str:
    usd = option.usd_per_1000
    return f"${usd:.6f}" if usd and usd < 1e-3 else dollars(usd)


def points(result: DistillResult) -> list[tuple[Option, float]]:
    """Places each option from 0 to 1 by its log cost, or by the share escalated if a cost is unknown."""
    if any(option.usd_per_1000 is None for option in result.options):
        return [(option, _share_escalated(option)) for option in result.options]
    logs = [log10(max(1, (option.usd_per_1000 or 0) / _FREE_USD)) for option in result.options]
    widest = max(logs) or 1
    return [(option, log_cost / widest) for option, log_cost in zip(result.options, logs, strict=True)]


def _share_escalated(option: Option) -> float:
    if option.escalated:
        return option.escalated.value or 0
    return 1.0 if option.usd_per_1000 is None else 0.0  # only the large judge has no known cost


def distill_summary(result: DistillResult) -> Iterator[RenderableType]:
    yield text(headline(result), "bold")
    yield text(scope(result))
    rows = table("", "AUC", "Precision", "Recall", "Accuracy", "Brier")
    for title, quality in qualities(result).items():
        shares = (
            interval_text(share, "share") for share in (quality.precision, quality.recall, quality.accuracy)
        )
        rows.add_row(
            title, interval_text(quality.auc, "number"), *shares, interval_text(quality.brier, "number")
        )
    yield from ("", rows, "")
    test = result.test
    yield text("Mean chance less the true share: ") + estimate_text(test.calibration_gap, "change")
    if test.spearman and test.mean_absolute_error:
        yield text("Rank correlation with the ratings: ") + estimate_text(test.spearman, "number")
        yield text("Mean absolute error: ") + estimate_text(test.mean_absolute_error, "number")
    yield text("Agreement with the teacher: ") + estimate_text(result.agreement_with_teacher, "share")
    yield text("Agreement with people: ") + estimate_text(result.agreement_with_people, "share")
    rows = table("", "Agreement", "Recall", "Escalated", "Per 1,000", "Good enough")
    for option in result.options:
        rows.add_row(
            text(name(option.name)),
            interval_text(option.agreement, "share"),
            interval_text(option.recall, "share"),
            interval_text(option.escalated, "share") if option.escalated else "",
            cost(option),
            text("yes", "green") if option.good_enough else "no",
        )
    yield from ("", rows, text(promise(result), "dim"))
    has_cascade = any(option.escalated for option in result.options)
    cascade = f' or "--judge cascade:{result.path.name}"' if has_cascade else ""
    yield text(f'Next: "secondear run --judge {result.judge}"{cascade}, then "secondear validate".', "dim")


def panel_summary(result: PanelResult) -> Iterator[RenderableType]:
    yield text(
        f"{numbers.counted(len(result.judges), 'judge')} scored {result.sampled:,} conversations. They agree "
        f"on {result.agreed:,} and dispute {result.disputed:,}. Cost: {dollars(result.cost_usd)}.",
        "bold",
    )
    if result.round:
        yield from new_round_summary(result.round)
    yield text('Next, once any disputes are rated: "secondear distill --label METRIC".', "dim")
