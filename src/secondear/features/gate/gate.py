"""Ship, hold or inconclusive."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Literal, Unpack

import polars as pl

from secondear.features.gate.analysis.accounting import NO_SIDE, counted
from secondear.features.gate.analysis.amounts import COMPLETED
from secondear.features.gate.analysis.arms import Arms
from secondear.features.gate.analysis.category_rates import with_category_rates
from secondear.features.gate.analysis.corrected import PeopleRatings
from secondear.features.gate.analysis.decision import decide
from secondear.features.gate.analysis.rules import GateDecision
from secondear.features.gate.corrections import with_ratings
from secondear.features.gate.evidence import freeze, frozen_gate, signed
from secondear.features.gate.rule_choice import REWARD, chosen_rules, reward_tripwire
from secondear.features.gate.tuned_ratings import with_tuned_rows
from secondear.pipeline.looks import look_number
from secondear.pipeline.observations import SelectionOptions, observe, selection_of
from secondear.pipeline.repeats import without_repeats
from secondear.pipeline.rows import conditions_in, rows_named
from secondear.pipeline.stored_trust import stored_trust
from secondear.records.errors import InputError
from secondear.records.gate import GateResult, RuleResult, Scope
from secondear.records.observations import GAPS, STATED_ID, Observations
from secondear.records.selection import Condition, field_name
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, check_names, source_paths

# Each recording is a file of its own, so its folder stands for its import.
_RECORDING_NAME = r"(?i)[^/\\]*\.(wav|mp3|flac|ogg|opus|m4a|webm)$"


def gate(
    *sources: PathLike | Sequence[PathLike],
    baseline: str | None = None,
    candidate: str | None = None,
    metric: Sequence[str] | str = (),
    margin: float | None = None,
    better: Literal["higher", "lower"] | None = None,
    adjust_for: Sequence[str] | str | None = None,
    corrected_by: str | None = None,
    require_approval: str | None = None,
    seed: int = 0,
    **picking: Unpack[SelectionOptions],
) -> GateResult:
    """Compares a candidate with a baseline, and freezes the evidence under an id.

    `corrected_by` corrects a judged metric with people's ratings of a random sample. It is their column on
    a sheet, or "people" in a workspace.

    With `require_approval`, it compares nothing: it passes if that evidence has been signed, and is about
    the same pair and selection.
    """
    check_names(picking, SelectionOptions.__annotations__)
    space = Workspace(picking.get("workspace"))
    if require_approval:
        return signed(frozen_gate(space, require_approval), baseline, candidate, _scope(picking))
    if not (baseline and candidate):
        raise InputError("Give --baseline and --candidate: each an agent, KEY=VALUE, or dates as FROM..TO")
    evidence, _ = weigh(
        space,
        source_paths(sources),
        picking,
        partial(record_look, space),
        baseline=baseline,
        candidate=candidate,
        metric=metric,
        margin=margin,
        better=better,
        adjust_for=adjust_for,
        corrected_by=corrected_by,
        seed=seed,
    )
    return freeze(space, evidence)


def record_look(space: Workspace, rule: str, rows: Iterable[str]) -> int:
    """Stores that a rule was asked of these rows, and returns which look that is."""
    return look_number(space, f"gate {rule}", rows, record=True)


def weigh(
    space: Workspace,
    paths: Sequence[str],
    picking: SelectionOptions,
    look_of: Callable[[str, Iterable[str]], int],
    *,
    baseline: str,
    candidate: str,
    metric: Sequence[str] | str,
    margin: float | None,
    better: Literal["higher", "lower"] | None,
    corrected_by: str | None,
    adjust_for: Sequence[str] | str | None = None,
    seed: int = 0,
) -> tuple[GateResult, Arms]:
    """Returns the evidence, not yet frozen, and the rows behind it. `look_of` numbers each rule's look."""
    data = observe(space, paths, picking, conditions_in(baseline, candidate))
    data, is_candidate = _sides(space, data, baseline, candidate, is_workspace=not paths)
    settings = space.settings.gate
    if adjust_for is None:
        held_fixed: Sequence[str] | None = settings.adjust_for
    else:
        held_fixed = [name for name in as_list(adjust_for) if name != "none"]
    rules = chosen_rules(settings.rules, as_list(metric), margin, better, data.frame.columns)
    data = with_category_rates(data, rules)
    arms = Arms(data=data, is_candidate=is_candidate, adjust_for=held_fixed, seed=seed)
    ratings: dict[str, PeopleRatings] = {}
    if corrected_by is not None:
        sides = (baseline, candidate)
        arms, ratings = with_ratings(space, arms, rules, corrected_by, sides, picking, is_workspace=not paths)
        if not paths:
            ratings = {name: with_tuned_rows(space, data, name, people) for name, people in ratings.items()}
    ruling = GateDecision(
        arms,
        stored_trust(space, selection_of(space, picking)),
        look_of=look_of,
        ratings=ratings,
    )
    results = [ruling.result(rule) for rule in rules]
    deciding = [rule for rule, result in zip(rules, results, strict=True) if result.role == "binding"]
    tripwire = reward_tripwire(rules, settings.rules, data.frame.columns)
    if tripwire and REWARD in data.numeric and data.frame[REWARD].count():
        results.append(ruling.reward_tripwire(tripwire))
    decision, reason = decide(results)
    candidates = int(is_candidate.sum())
    evidence = GateResult(
        decision=decision,
        reason=reason,
        baseline=baseline,
        candidate=candidate,
        conversations=(data.frame.height - candidates, candidates),
        rules=results,
        warnings=_warnings(ruling, results),
        data_hash=_data_hash(arms, ratings),
        judges={
            result.metric: tuple(source.fingerprint for source in data.judged[result.metric].sources)
            for result in results
            if result.metric in data.judged
        },
        look=max((result.look for result in results), default=1),
        rows=counted(arms, [ruling.left_out(rule) for rule in deciding or rules]),
        scope=_scope(picking),
        period=_period(data),
    )
    return evidence, arms


def _sides(
    space: Workspace, data: Observations, baseline: str, candidate: str, is_workspace: bool
) -> tuple[Observations, pl.Series]:
    """Returns the rows of the two sides, each conversation once, and a mask of the candidate's."""
    old = rows_named(data, baseline, "--baseline", space.selection)
    new = rows_named(data, candidate, "--candidate", space.selection)
    if both := (old & new).sum():
        raise InputError(
            f"{both:,} conversations belong to both the baseline and the candidate; make them distinct"
        )
    on_a_side = (old | new).fill_null(False)
    is_unplaced = (old | new).is_null()
    if is_workspace:
        # A workspace also holds unrelated imports, so only rows that came with the sides' own are suspect.
        batches = data.frame["source"].str.replace(_RECORDING_NAME, "")
        is_unplaced &= batches.is_in(batches.filter(on_a_side).unique().implode()).fill_null(False)
    data = data.only(on_a_side | is_unplaced, "on neither side")
    data = data.only(on_a_side.filter(on_a_side | is_unplaced), NO_SIDE)
    is_candidate = new.fill_null(False).filter(on_a_side)
    data, is_kept = without_repeats(data, is_candidate)
    return data, is_candidate.filter(is_kept)


def _warnings(ruling: GateDecision, results: Sequence[RuleResult]) -> list[str]:
    data = ruling.arms.data
    warnings = [*data.notes, *ruling.arms.warnings(), *ruling.pleased_but_failing()]
    warnings += [
        f"Completion fell from {result.baseline:.0%} to {result.candidate:.0%}."
        for result in results
        if result.metric == COMPLETED and (result.difference.value or 0) < 0
    ]
    if COMPLETED not in data.frame:
        warnings.append("Nothing says how these conversations ended, so the completion tripwire did not run.")
    return warnings


def _data_hash(arms: Arms, ratings: dict[str, PeopleRatings]) -> str:
    compared = arms.data.frame.drop(GAPS, STATED_ID, "source", "key", strict=False)
    text = compared.with_columns(arms.is_candidate.alias("is candidate")).write_csv()
    for people in ratings.values():
        text += pl.DataFrame({"rating": people.values, "chance": people.chances.round(9)}).write_csv()
    return hashlib.sha256(text.encode()).hexdigest()


def _scope(picking: SelectionOptions) -> Scope:
    """Returns the selection as it was typed, but with its conditions in one order and one spelling."""
    conditions = map(Condition.parse, as_list(picking.get("where", ())))
    where = {f"{field_name(c.key, ())}{c.comparison}{c.value}" for c in conditions}
    return Scope(
        where=tuple(sorted(where)), since=picking.get("since") or None, until=picking.get("until") or None
    )


def _period(data: Observations) -> tuple[datetime, datetime] | None:
    if "started_at" not in data.frame:
        return None
    started = pl.col("started_at")
    first, last = data.frame.select(first=started.min(), last=started.max()).row(0)
    return (first.astimezone(UTC), last.astimezone(UTC)) if isinstance(first, datetime) else None
