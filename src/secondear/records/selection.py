"""`--where`, `--since` and `--until`: the one way to pick conversations."""

import math
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any, Self

from secondear.records.conversation import Attribute, Origin
from secondear.records.errors import InputError

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_ALIASES = {"agent_version": "agent", "version": "agent"}
_ABOUT_PLANTED = ("origin", "defect", "original", "id")
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_UNIT_HOURS = {"h": 1, "d": 24, "w": 168}
_MOST_VALUES_LISTED = 30


def field_name(name: str, known: Iterable[str]) -> str:
    """The field that a user means by `name`, whatever its case or spacing."""
    plain = re.sub(r"[\s-]+", "_", name.strip()).casefold()
    spellings = {spelling.casefold(): spelling for spelling in known}
    return spellings.get(name.casefold()) or spellings.get(plain) or _ALIASES.get(plain, plain)


def as_number(value: Attribute, truths: bool = False) -> float | None:
    if isinstance(value, str) and value[:1].isalpha() and not truths:  # an exception is slow
        return None
    try:
        number = float(_TRUTHS.get(str(value).lower(), value) if truths else value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


@dataclass(frozen=True)
class Condition:
    key: str
    comparison: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        _check_characters("--where", text)
        match = re.fullmatch(r"([^=!<>]+)(!=|<=|>=|==?|<|>)(.*)", text, re.DOTALL)
        if not match or not match[1].strip():
            raise InputError(f'--where "{text}" is not a condition; write KEY=VALUE, or use !=, < or >')
        return cls(match[1].strip(), match[2].replace("==", "="), match[3].strip())

    def __str__(self) -> str:
        return f"{self.key}{self.comparison}{self.value}"

    def value_in(self, fields: Mapping[str, Attribute]) -> Attribute | None:
        return fields.get(self.key if self.key in fields else field_name(self.key, fields))

    def holds(self, fields: Mapping[str, Attribute]) -> bool:
        """A missing value meets no condition, not even `!=`."""
        actual = self.value_in(fields)
        if actual is None:
            return False
        # As text, "007" is not "7"; but where an order is asked for, "10" comes after "9".
        if not isinstance(actual, str) or self.comparison not in ("=", "!="):
            number = as_number(actual)
            wanted = as_number(self.value, truths=True)
            if number is not None and wanted is not None:
                return bool(self.compare(number, wanted))
        return bool(self.compare(str(actual), self.value))

    @property
    def compare(self) -> Callable[[Any, Any], Any]:
        return _COMPARISONS[self.comparison]


@dataclass(frozen=True, kw_only=True)
class ProblemCondition:
    """`problem=ID` or `problem!=ID`, with the keys of that problem's members."""

    id: str
    is_wanted: bool
    keys: frozenset[str]


@dataclass(frozen=True, kw_only=True)
class Selection:
    conditions: tuple[Condition, ...] = ()
    problems: tuple[ProblemCondition, ...] = ()
    since: datetime | None = None
    before: datetime | None = None

    @classmethod
    def parse(cls, where: Iterable[str] | str, since: str | None, until: str | None, zone: tzinfo) -> Self:
        return cls(
            conditions=tuple(map(Condition.parse, [where] if isinstance(where, str) else where)),
            since=instant("--since", since, zone) if since else None,
            before=instant("--until", until, zone, days_later=1) if until else None,  # that day included
        )

    def __bool__(self) -> bool:
        return bool(self.conditions or self.problems or self.since or self.before)

    @property
    def all_conditions(self) -> tuple[Condition, ...]:
        """The conditions as they would be typed, with those on problems."""
        on_problems = (Condition("problem", "=" if p.is_wanted else "!=", p.id) for p in self.problems)
        return (*self.conditions, *on_problems)

    def __and__(self, other: Self) -> Self:
        return type(self)(
            conditions=self.conditions + other.conditions,
            problems=self.problems + other.problems,
            since=max(filter(None, (self.since, other.since)), default=None),
            before=min(filter(None, (self.before, other.before)), default=None),
        )

    def admits(self, origin: Origin) -> bool:
        """Planted clips are left out unless a condition asks about them."""
        return origin != "planted" or any(field_name(c.key, ()) in _ABOUT_PLANTED for c in self.conditions)

    def matches(self, fields: Mapping[str, Attribute], started_at: datetime | None, key: str = "") -> bool:
        if any((key in problem.keys) != problem.is_wanted for problem in self.problems):
            return False
        if self.since and not (started_at and started_at >= self.since):
            return False
        if self.before and not (started_at and started_at < self.before):
            return False
        return all(condition.holds(fields) for condition in self.conditions)

    def mistake(self, known: Iterable[str], texts: Mapping[str, Collection[str]]) -> str | None:
        """Describes the first condition that names a field or a category that no conversation has.

        `known` are the fields that exist, and `texts` are the values that were seen for a condition's key.
        """
        known = sorted(known)
        for condition in self.conditions:
            if condition.key == "cohort" and "cohort" not in known:
                if condition.comparison != "=":
                    return f'--where "{condition}": a saved cohort can only be selected, as cohort=NAME'
                return f'No cohort is saved as "{condition.value}"; see "secondear cohorts --saved"'
            if condition.key == "problem" and "problem" not in known:
                return f'There is no problem "{condition.value}"; see "secondear problems"'
            if field_name(condition.key, known) not in known:
                return f'--where: no conversation has "{condition.key}"; use one of {", ".join(known)}'
            values = texts.get(condition.key, ())
            is_category = 0 < len(values) <= _MOST_VALUES_LISTED
            if condition.comparison == "=" and is_category and condition.value not in values:
                listed = ", ".join(value[:60] for value in sorted(values))
                return f'--where: no conversation has "{condition}"; its values here are {listed}'
        return None

    def nothing_matched(
        self, known: Iterable[str], texts: Mapping[str, Collection[str]] | None = None
    ) -> InputError:
        if mistake := self.mistake(known, texts or {}):
            return InputError(mistake)
        dates = ""
        if self.since or self.before:
            dates = " A conversation with no start time is outside every date range."
        return InputError(
            f"No conversation matches the selection; loosen --where, --since or --until.{dates}"
        )


@dataclass
class SeenFields:
    """What the conversations that were tested hold, which explains why a selection matched none."""

    names: set[str] = field(default_factory=set)
    texts: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by a condition's key

    def add(self, fields: Mapping[str, Attribute], selection: Selection) -> None:
        self.names.update(fields)
        for condition in selection.conditions:
            texts = self.texts[condition.key]
            if len(texts) <= _MOST_VALUES_LISTED and isinstance(value := condition.value_in(fields), str):
                texts.add(value)


def instant(option: str, text: str, zone: tzinfo, days_later: int = 0) -> datetime:
    _check_characters(option, text)
    try:
        if ago := re.fullmatch(r"(\d+)([hdw])", text):
            return datetime.now(UTC) - timedelta(hours=int(ago[1]) * _UNIT_HOURS[ago[2]])
        if len(text) <= len("2026-01-31"):
            moment = datetime.combine(date.fromisoformat(text) + timedelta(days_later), time())
        else:
            moment = datetime.fromisoformat(text)
        moment = moment if moment.tzinfo else moment.replace(tzinfo=zone)
        moment.astimezone(UTC)  # overflows at the ends of the calendar
    except (ValueError, OverflowError):
        raise InputError(f'{option} "{text}" is not a time; write a date like 2026-03-31, or 7d') from None
    return moment


def _check_characters(option: str, text: str) -> None:
    """A shell passes on bytes that are not UTF-8, and no database takes those or NUL."""
    if re.search("[\0\ud800-\udfff]", text):
        raise InputError(f"{option} {text!a} holds a character that is not valid; type it again")
