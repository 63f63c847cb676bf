"""The parts of a task that say what a test expects, and what its tools answer."""

import json
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from secondear.records.rules import conditions_of
from secondear.records.settings import Section


class ExpectedCall(Section):
    """A tool call that the agent must make. Arguments that are not named may have any value."""

    tool: str = Field(min_length=1)
    arguments: dict[str, Any] = Field(default_factory=dict)  # values, or conditions such as "<=100"

    @model_validator(mode="before")
    @classmethod
    def _plain_name(cls, written: Any) -> Any:
        return {"tool": written} if isinstance(written, str) else written

    @field_validator("arguments")
    @classmethod
    def _are_conditions(cls, arguments: dict[str, Any]) -> Any:
        conditions_of(arguments)
        return json.loads(json.dumps(arguments, default=str))  # TOML has dates, and JSON has not

    def __str__(self) -> str:
        if not self.arguments:
            return self.tool
        return f"{self.tool}({', '.join(map(str, conditions_of(self.arguments)))})"


class MetricLimit(Section):
    """A bare number is the most that the metric may be."""

    at_most: float | None = None
    at_least: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _plain_number(cls, written: Any) -> Any:
        return written if isinstance(written, dict | MetricLimit) else {"at_most": written}

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.at_most is None and self.at_least is None:
            raise ValueError("a limit needs a number, or at_most or at_least")
        return self


class CannedTool(Section):
    """A tool that gives the same result, or the same error, whatever its arguments are."""

    result: Any = None
    error: str | None = None
    # These two are shown to an agent that is a model. The parameters are a JSON schema.
    description: str | None = None
    parameters: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        if (self.result is None) == (self.error is None):
            raise ValueError('a tool needs either a "result" or an "error", such as result = "booked"')
        return self

    def described_as(self, usual: Self | None) -> Self:
        """Takes from the suite's tool of the same name whatever description the task leaves out."""
        if usual is None:
            return self
        return self.model_copy(
            update={
                "description": self.description or usual.description,
                "parameters": self.parameters or usual.parameters,
            }
        )
