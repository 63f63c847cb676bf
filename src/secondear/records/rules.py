"""Checks that need no model."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from secondear.records.errors import InputError
from secondear.records.selection import Condition
from secondear.records.settings import Section

# Either ["amount<=100", "currency=USD"] or {"amount": "<=100", "currency": "USD"}.
WrittenConditions: TypeAlias = str | Sequence[str] | Mapping[str, Any]

READY_MADE_RULES = ("recording_notice", "identity_before_details", "read_back_numbers", "no_card_numbers")
_KINDS = ("use", "must_say", "must_never_say", "tool", "metric")
_WORDING_OPTIONS = ("role", "within_turns", "before", "after", "when")
# The keys that each kind of rule takes, besides name, where and severity.
_OPTIONS = {
    "must_say": _WORDING_OPTIONS,
    "must_never_say": _WORDING_OPTIONS,
    "tool": ("before", "arguments", "when"),
    "metric": ("at_most", "at_least"),
    "recording_notice": ("within_turns",),
    "identity_before_details": ("tool", "details"),
    "read_back_numbers": ("within_turns", "least_digits"),
    "no_card_numbers": ("role",),
}


def conditions_of(written: WrittenConditions) -> tuple[Condition, ...]:
    """Parses conditions in the form of `--where`, or a table of them. Raises ValueError on a bad one."""
    if isinstance(written, Mapping):
        return tuple(_table_conditions(written, ""))
    return tuple(map(_condition, [written] if isinstance(written, str) else written))


def condition_texts(written: object) -> tuple[str, ...]:
    """Returns a file's conditions as `--where` would take them. Raises ValueError on a bad one."""
    if not isinstance(written, str | list | tuple | Mapping):
        raise ValueError('it must be a condition such as "KEY=VALUE", or a list of them')
    return tuple(map(str, conditions_of(written)))


def _condition(text: object) -> Condition:
    try:
        if isinstance(text, str):
            return Condition.parse(text)
    except InputError:
        pass
    raise ValueError(f'"{text}" is not a condition; write "KEY=VALUE", or use !=, <, <=, > or >=')


def _table_conditions(value: object, path: str) -> Iterator[Condition]:
    if isinstance(value, Mapping | list | tuple):
        members = value.items() if isinstance(value, Mapping) else enumerate(value)
        for key, item in members:
            yield from _table_conditions(item, f"{path}.{key}" if path else str(key))
        return
    text = str(value).lower() if isinstance(value, bool) else str(value)
    yield _condition(path + text if text.startswith(("<", ">", "=", "!=")) else f"{path}={text}")


class Rule(Section):
    use: str | None = None  # a ready-made rule
    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")
    where: tuple[str, ...] = ()
    must_say: str | None = Field(default=None, min_length=1)
    must_never_say: str | None = Field(default=None, min_length=1)
    role: Literal["agent", "caller", "anyone"] = "agent"
    within_turns: int | None = Field(default=None, ge=1)
    tool: str | None = None
    before: str | None = None
    after: str | None = None
    arguments: tuple[str, ...] = ()  # what the calls of `tool` must meet
    when: tuple[str, ...] = ()  # picks the calls of `before` or `after`, or else of `tool`
    metric: str | None = None
    at_most: float | None = None
    at_least: float | None = None
    details: str | None = Field(default=None, min_length=1)
    least_digits: int | None = Field(default=None, ge=1)
    severity: float = Field(default=0.6, gt=0, le=1)

    @model_validator(mode="before")
    @classmethod
    def _with_ready_made_defaults(cls, keys: Any) -> Any:
        if not isinstance(keys, Mapping) or not keys.get("use"):
            return keys
        role = "anyone" if keys["use"] == "no_card_numbers" else "agent"
        return {"name": keys["use"], "role": role, **keys}

    @field_validator("use")
    @classmethod
    def _is_ready_made(cls, name: str | None) -> str | None:
        if name is None or name in READY_MADE_RULES:
            return name
        choices = get_close_matches(name, READY_MADE_RULES, n=1) or READY_MADE_RULES
        raise ValueError(f'there is no ready-made rule "{name}"; use {" or ".join(choices)}')

    @field_validator("where", "arguments", "when", mode="before")
    @classmethod
    def _as_conditions(cls, written: Any) -> tuple[str, ...]:
        return condition_texts(written)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        # Beside "use", a "tool" is an option of the ready-made rule, and not a second kind.
        kinds = [key for key in _KINDS if getattr(self, key) and not (self.use and key == "tool")]
        if len(kinds) != 1:
            raise ValueError("it needs exactly one of use, must_say, must_never_say, tool and metric")
        kind = self.use or kinds[0]
        # A role has always been accepted on any rule.
        allowed = {"name", "where", "severity", "role", kinds[0], *_OPTIONS[kind]}
        for key in self.model_dump(exclude_defaults=True):
            if key not in allowed:
                raise ValueError(
                    f'"{key}" does not go with {kind}; remove it. {kind} takes {", ".join(_OPTIONS[kind])}'
                )
        if kind == "tool" and not (self.before or self.arguments):
            raise ValueError('"tool" needs "before" or "arguments"; add one, such as before = "refund"')
        if kind == "metric" and self.at_most is None and self.at_least is None:
            raise ValueError('"metric" needs a limit; add at_most or at_least')
        if self.before and self.after:
            raise ValueError('it has both "before" and "after"; make it two rules')
        if self.when and not (self.tool or self.before or self.after):
            raise ValueError('"when" picks calls of a tool; add "before" or "after", or use "where"')
        if self.name == "violations":
            raise ValueError("rule_violations is the count of broken rules; choose another name")
        return self

    @property
    def pattern(self) -> str | None:
        return self.must_say or self.must_never_say

    @cached_property
    def where_conditions(self) -> tuple[Condition, ...]:
        return conditions_of(self.where)


class Rules(Section):
    rules: tuple[Rule, ...] = Field(default=(), max_length=500)

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        if len({rule.name for rule in self.rules}) < len(self.rules):
            raise ValueError("two rules have the same name; rename one")
        return self
