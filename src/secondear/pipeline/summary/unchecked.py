"""What could not be checked in a batch."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from secondear.records.rules import Rule
from secondear.records.scored import ScoredConversation
from secondear.records.selection import as_number, field_name
from secondear.records.unchecked import MissedCheck, missed_checks, rule_named

_MOST_REASONS = 3
_MOST_NAMES_COMPARED = 2000


@dataclass(frozen=True, kw_only=True)
class Unchecked:
    what: str
    conversations: int
    reasons: list[str]  # the commonest few


class UncheckedTally:
    def __init__(self, judges: Sequence[str]) -> None:
        self._judges = judges
        self._missed: Counter[MissedCheck] = Counter()
        self._inapplicable: Counter[MissedCheck] = Counter()
        self._applied: set[str] = set()

    def add(self, scored: ScoredConversation) -> None:
        self._missed.update(missed_checks(scored, self._judges))
        for assessment in scored.assessments:
            if assessment.source.kind != "rule":
                continue
            for score in assessment.scores:
                if score.status == "not_applicable":
                    self._inapplicable[MissedCheck(rule_named(score), score.reason)] += 1
                elif score.status == "scored":
                    self._applied.add(rule_named(score))

    def commonest_first(self) -> list[Unchecked]:
        """A rule that applied to no conversation is listed too, since its tool may be misspelt."""
        unused = {
            check: count for check, count in self._inapplicable.items() if check.what not in self._applied
        }
        counts: Counter[str] = Counter()
        reasons: dict[str, list[str]] = {}
        for check, count in (self._missed + Counter(unused)).most_common():
            counts[check.what] += count
            reasons.setdefault(check.what, []).append(check.why)
        return [
            Unchecked(what=what, conversations=count, reasons=reasons[what][:_MOST_REASONS])
            for what, count in counts.most_common()
        ]


def unknown_metric_notes(rules: Sequence[Rule], conversations: Iterable[ScoredConversation]) -> list[str]:
    """Returns a note for each rule that limits a metric which none of the conversations has."""
    waiting = {rule.name: rule.metric for rule in rules if rule.metric}
    if not waiting:
        return []
    known: set[str] = set()
    for scored in conversations:
        numbers = {name for name, value in scored.fields().items() if as_number(value) is not None}
        waiting = {
            rule: metric for rule, metric in waiting.items() if field_name(metric, numbers) not in numbers
        }
        if not waiting:
            return []
        if len(known) < _MOST_NAMES_COMPARED:
            known.update(numbers, (score.metric for score in scored.measures))
    return [_note(rule, metric, known) for rule, metric in waiting.items()] if known else []


def _note(rule: str, metric: str, known: set[str]) -> str:
    note = f'The rule "{rule}" was not checked, as no conversation has a value for "{metric}".'
    if metric in known:  # it is spelt right, but could not be measured
        return note
    if close := get_close_matches(metric, sorted(known), n=1):
        return f'{note} Did you mean "{close[0]}"?'
    return f"{note} Check its spelling, or add the judge or the events that give it."
