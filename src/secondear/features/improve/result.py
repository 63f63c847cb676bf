"""What `improve` found."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from secondear.features.improve.analysis.comparison import Comparison
from secondear.features.improve.analysis.labels import Split
from secondear.features.improve.analysis.search import Outcome, Trial
from secondear.records.conversation import Failure
from secondear.records.estimate import Estimate
from secondear.records.reply import Usage
from secondear.records.result import Result
from secondear.records.rubric import Dimension, Rubric

_IMPROVED = "The tuned judge agrees better with people on conversations that the search never saw."
_KEEP_THE_RUBRIC = (
    "Keep the present rubric. Rate more conversations, with a note wherever the judge is wrong, or try "
    "another model."
)


@dataclass(frozen=True, kw_only=True)
class DimensionGain:
    dimension: str
    before: Estimate
    after: Estimate
    gain: Estimate
    better: int
    worse: int


@dataclass(frozen=True, kw_only=True)
class ImproveResult(Result):
    """`before`, `after` and `gain` are agreement with people on the sealed part, if that was used."""

    improved: bool
    before: Estimate
    after: Estimate
    gain: Estimate
    rubric: Path | None = None
    reason: str
    next_step: str
    n_tuning: int
    n_sealed: int
    look: int | None = None  # which use of the sealed part this was
    dimensions: Sequence[DimensionGain] = ()
    before_on_tuning: Estimate | None = None
    candidates: Sequence[Trial] = ()
    diff: str = ""
    waiting: int = 0  # requests that a reply file has yet to answer
    requests: int = 0
    usage: Usage = field(default_factory=Usage)
    warnings: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)


def untested(reason: str, next_step: str, parts: Split, warnings: Sequence[str]) -> ImproveResult:
    missing = Estimate(reason="the sealed part has not been asked")
    return ImproveResult(
        improved=False,
        before=missing,
        after=missing,
        gain=missing,
        reason=reason,
        next_step=next_step,
        n_tuning=len(parts.tuning),
        n_sealed=len(parts.sealed),
        warnings=list(dict.fromkeys(warnings)),
    )


def tested(
    outcome: Outcome, dimensions: Sequence[Dimension], parts: Split, warnings: Sequence[str]
) -> ImproveResult:
    reason = outcome.doubt or _IMPROVED
    result = untested(reason, _KEEP_THE_RUBRIC, parts, warnings)
    result = replace(result, before_on_tuning=outcome.on_tuning, candidates=outcome.trials)
    if outcome.sealed is None:
        return result
    whole = Comparison(dimensions, parts.sealed, *outcome.sealed)
    by_dimension = {d.name: Comparison([d], parts.sealed, *outcome.sealed) for d in dimensions}
    for name, comparison in by_dimension.items():
        if outcome.doubt is None and comparison.gain.high is not None and comparison.gain.high < 0:
            result.warnings.append(f"The judge got worse on {name}. Use --dimension to tune only the others.")
    return replace(
        result,
        improved=outcome.doubt is None,
        before=whole.before,
        after=whole.after,
        gain=whole.gain,
        look=outcome.look,
        dimensions=[
            DimensionGain(
                dimension=name,
                before=comparison.before,
                after=comparison.after,
                gain=comparison.gain,
                better=comparison.better,
                worse=comparison.worse,
            )
            for name, comparison in by_dimension.items()
        ],
    )


def diff_of(old: Rubric, new: Rubric) -> str:
    """Lists what each dimension lost and gained."""
    lines = []
    for before, after in zip(old.dimensions, new.dimensions, strict=True):
        if changes := [line for line in difflib.ndiff(_lines(before), _lines(after)) if line[0] in "+-"]:
            lines += [f"{after.name}:", *changes]
    return "\n".join(lines)


def _lines(dimension: Dimension) -> list[str]:
    examples = (f'Example: {e.conversation or e.key or e.text} is "{e.answer}".' for e in dimension.examples)
    return [*dimension.guidance.splitlines(), *examples]
