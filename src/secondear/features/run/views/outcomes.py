"""Outcomes in words and as tables."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import RenderableType

from secondear.pipeline.summary.outcomes import CategoryCount
from secondear.pipeline.summary.summary import Summary
from secondear.records.call_outcome import BAD_CATEGORIES, outcome_of
from secondear.records.scored import ScoredConversation
from secondear.render.numbers import counted
from secondear.render.terminal import estimate_text, table, text

_BASES = {
    "judge": "the judge",
    "reward": "the reward",
    "platform_evaluation": "the platform's own evaluation",
    "end_reason": "the end reason",
    "handoff": "a hand-off in the log",
    "reached_person": "signs of voicemail or a phone menu",
}
_CATEGORIES_SHOWN = 6


def name(category: str) -> str:
    return category.replace("_", " ").capitalize()


def sentences(summary: Summary, calls: str) -> list[str]:
    """The bad news that opens a headline. `calls` counts them all, as in "100 calls"."""
    outcomes = summary.outcomes
    bad = {count.category: count for count in outcomes.counts if count.category in BAD_CATEGORIES}
    bases = dict.fromkeys(basis for count in bad.values() for basis in count.bases)
    said = []
    if bad:
        going_by = " and ".join(_BASES[basis] for basis in bases)
        said.append(f"{_failed_and_abandoned(bad, calls)}, going by {going_by}.")
    if others := outcomes.went_wrong - sum(count.conversations for count in bad.values()):
        how_many = f"{others:,} more" if bad else f"{others:,} of {calls}"
        said.append(f"Something went wrong in {how_many}, says the judge.")
    if outcomes.platform_failed:
        evaluation = (
            f"The platform's own evaluation failed {outcomes.platform_failed:,} of the "
            f"{outcomes.platform_evaluated:,} that it judged."
        )
        if list(bases) == ["platform_evaluation"]:
            del said[0]  # it would say the same again
        said.insert(0, evaluation)
    return said


def _failed_and_abandoned(bad: Mapping[str, CategoryCount], calls: str) -> str:
    clauses = []
    if "failed" in bad:
        clauses.append(f"{bad['failed'].conversations:,} of {calls} failed")
    if "abandoned" in bad:
        count = bad["abandoned"].conversations
        how_many = f"{count:,}" if clauses else f"{count:,} of {calls}"
        clauses.append(f"{how_many} {'was' if count == 1 else 'were'} abandoned")
    return " and ".join(clauses)


def sources(count: CategoryCount) -> str:
    if len(count.bases) == 1:
        return _BASES[next(iter(count.bases))]
    return ", ".join(f"{_BASES[basis]} ({calls:,})" for basis, calls in count.bases.items())


def unknown_note(summary: Summary) -> str:
    if not summary.outcomes.unknown:
        return ""
    note = f"The outcome of {counted(summary.outcomes.unknown, 'conversation')} is unknown"
    if any(metric.name == "outcome" for judge in summary.judges for metric in judge.metrics):
        return f"{note}: neither the judge nor the log tells."
    return f"{note}, as the log does not tell. To find out, add --judge MODEL --rubric outcome."


def outcome_tables(summary: Summary) -> Iterator[RenderableType]:
    if summary.outcomes.counts:
        rows = table("Outcome", "Count", "Share of all (95% interval)", "Known from")
        for count in summary.outcomes.counts:
            rows.add_row(*_cells(count), text(sources(count)))
        yield from ("", rows)
    if note := unknown_note(summary):
        yield text(note, "dim")
    for dimension, counts in summary.categories.items():
        rows = table(name(dimension), "Count", "Share (95% interval)")
        for count in counts[:_CATEGORIES_SHOWN]:
            rows.add_row(*_cells(count))
        if rest := counts[_CATEGORIES_SHOWN:]:
            rows.add_row(text(f"{len(rest)} more"), text(f"{sum(count.conversations for count in rest):,}"))
        yield from ("", rows)


def of_call(scored: ScoredConversation) -> dict[str, Any]:
    """What a call's page opens with."""
    outcome = outcome_of(scored)
    return {
        "summary": scored.answers.get("summary"),
        "outcome": f"{name(outcome.category)}, going by {_BASES[outcome.basis]}." if outcome else None,
        "went_wrong": bool(outcome and outcome.went_wrong),
        "sentence": outcome.sentence if outcome else None,
        "turn": outcome.turn if outcome else None,
        "quote": outcome.quote if outcome else None,
    }


def _cells(count: CategoryCount) -> tuple[RenderableType, ...]:
    return text(name(count.category)), text(f"{count.conversations:,}"), estimate_text(count.share, "share")
