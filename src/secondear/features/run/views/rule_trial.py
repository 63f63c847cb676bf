"""What `run --rules FILE --dry-run` prints."""

from collections.abc import Iterator

from rich.console import RenderableType

from secondear.features.run.rule_trial import RuleTrial, TriedRule
from secondear.render import numbers, wording
from secondear.render.terminal import table, text

_FLAGGED_SHOWN = 10
_REASONS_SHOWN = 2


def trial_summary(trial: RuleTrial) -> Iterator[RenderableType]:
    yield text(str(trial.rows), "dim")
    counts = table("Rule", "Broken", "Kept", "Does not apply", "Cannot tell")
    for rule in trial.rules:
        numbers_of = (rule.broken, rule.kept, rule.not_applicable, rule.cannot_tell)
        counts.add_row(text(rule.name), *(f"{count:,}" for count in numbers_of))
    yield counts
    for rule in trial.rules:
        if rule.flagged:
            yield from _flagged(rule)
        elif not rule.kept:
            reasons = " ".join(reason for reason, _ in rule.unchecked_reasons.most_common(_REASONS_SHOWN))
            yield ""
            yield text(f"{rule.name} was checked on no conversation. {reasons}", "yellow")
    yield ""
    yield text("Dry run: nothing was stored.")


def _flagged(rule: TriedRule) -> Iterator[RenderableType]:
    yield ""
    yield text(f"{rule.name} would flag {numbers.counted(rule.broken, 'conversation')}:", "bold")
    for flagged in rule.flagged[:_FLAGGED_SHOWN]:
        moment = flagged.moments[0]
        place = ", ".join(filter(None, (flagged.id, wording.moment_place(moment))))
        yield text(f"  {place}: {flagged.reason}")
        for label, words in moment.quotes.items():
            yield text(f'    {label}: "{words}"', "dim")
    if rule.broken > _FLAGGED_SHOWN:
        yield text(f"  There are {rule.broken - _FLAGGED_SHOWN:,} more; --json lists them all.")
