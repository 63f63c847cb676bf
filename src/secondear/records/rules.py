"""Checks that need no model."""

from typing import Literal, Self

from pydantic import Field, model_validator

from secondear.records.settings import Section


class Rule(Section):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")
    must_say: str | None = Field(default=None, min_length=1)
    must_never_say: str | None = Field(default=None, min_length=1)
    role: Literal["agent", "caller", "anyone"] = "agent"
    within_turns: int | None = Field(default=None, ge=1)
    tool: str | None = None
    before: str | None = None
    metric: str | None = None
    at_most: float | None = None
    at_least: float | None = None
    severity: float = Field(default=0.6, gt=0, le=1)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(map(bool, (self.must_say, self.must_never_say, self.tool, self.metric))) != 1:
            raise ValueError(f'"{self.name}" needs exactly one of must_say, must_never_say, tool and metric')
        if bool(self.tool) != bool(self.before):
            raise ValueError(f'"{self.name}": "tool" and "before" go together')
        if bool(self.metric) != (self.at_most is not None or self.at_least is not None):
            raise ValueError(f'"{self.name}": "metric" goes with at_most or at_least')
        if self.within_turns and not self.pattern:
            raise ValueError(f'"{self.name}": within_turns goes with must_say or must_never_say')
        return self

    @property
    def pattern(self) -> str | None:
        return self.must_say or self.must_never_say


class Rules(Section):
    rules: tuple[Rule, ...] = Field(default=(), max_length=500)

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        if len({rule.name for rule in self.rules}) < len(self.rules):
            raise ValueError("two rules have the same name; rename one")
        return self
