"""How common each problem is, whether that is changing, and where it is more common."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from math import log

from secondear.records.conversation import Conversation
from secondear.records.problem import Concentration, Trend
from secondear.stats.contrasts import exact_evidence
from secondear.stats.intervals import share_of

_ALPHA = 0.05
_MOST_VALUES = 50  # an attribute with more is an id or an amount
_MOST_ATTRIBUTES = 200
_MOST_SHOWN = 3
_LEAST_DATED = 20
_NOT_COHORTS = {"id", "user", "reward", "end_reason"}


@dataclass(frozen=True, slots=True)
class Profile:
    """The little that is kept of a conversation that went wrong."""

    id: str
    started_at: datetime | None
    has_audio: bool
    attributes: dict[str, str]


@dataclass
class Population:
    """Counts of all the selected conversations, against which a problem's members are set."""

    count: int = 0
    starts: list[datetime] = field(default_factory=list)
    values: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    _too_varied: set[str] = field(default_factory=set)

    def add(self, conversation: Conversation) -> Profile:
        self.count += 1
        if conversation.started_at:
            self.starts.append(conversation.started_at)
        attributes = {}
        for name, value in conversation.fields().items():
            has_room = name in self.values or len(self.values) < _MOST_ATTRIBUTES
            if name in _NOT_COHORTS or name in self._too_varied or not has_room:
                continue
            attributes[name] = str(value)[:200]
            self.values[name][attributes[name]] += 1
            if len(self.values[name]) > _MOST_VALUES:
                self._too_varied.add(name)
                del self.values[name]
        return Profile(conversation.id, conversation.started_at, bool(conversation.tracks), attributes)

    def trend(self, members: Sequence[Profile], problems: int) -> Trend:
        """Fisher's test of the two halves, with Bonferroni's correction for the number of problems."""
        self.starts.sort()
        if len(self.starts) < _LEAST_DATED:
            return Trend(direction="unknown")
        split_at = self.starts[len(self.starts) // 2]
        earlier_n = self.starts.index(split_at)
        later_n = len(self.starts) - earlier_n
        starts = [member.started_at for member in members if member.started_at]
        if not earlier_n or not starts:
            return Trend(direction="unknown")
        later = sum(start >= split_at for start in starts)
        earlier = len(starts) - later
        is_clear = exact_evidence(later_n, later, earlier_n, earlier) >= log(problems / _ALPHA)
        is_rising = later * earlier_n > earlier * later_n
        return Trend(
            direction=("growing" if is_rising else "shrinking") if is_clear else "no clear change",
            split_at=split_at,
            earlier=share_of(earlier, earlier_n),
            later=share_of(later, later_n),
        )

    def concentrations(self, members: Sequence[Profile], problems: int) -> list[Concentration]:
        """Fisher's test of each value against the others, corrected for every value and problem."""
        tests = problems * sum(len(counts) for counts in self.values.values() if len(counts) > 1)
        ranked = []
        for name, counts in self.values.items():
            hits = Counter(member.attributes[name] for member in members if name in member.attributes)
            for value, inside in hits.items():
                n = counts[value]
                other_n = counts.total() - n
                outside = hits.total() - inside
                if inside * other_n <= outside * n:
                    continue
                evidence = exact_evidence(n, inside, other_n, outside)
                if evidence >= log(tests / _ALPHA):
                    concentration = Concentration(
                        attribute=name,
                        value=value,
                        share=share_of(inside, n),
                        elsewhere=share_of(outside, other_n),
                    )
                    ranked.append(((name != "agent", -evidence), concentration))
        return [concentration for _, concentration in sorted(ranked, key=lambda pair: pair[0])][:_MOST_SHOWN]
