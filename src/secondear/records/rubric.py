"""The written questions that judges and people answer about a conversation."""

from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from secondear.records.fingerprint import fingerprint
from secondear.records.score import Metric
from secondear.records.settings import Section

PASS_FAIL = {"fail": 0, "pass": 1}


class Dimension(Section):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")
    question: str = Field(min_length=1)
    anchors: dict[str, str]
    not_applicable: str | None = None  # when that answer is right; without this it is not offered

    @model_validator(mode="after")
    def _has_a_scale(self) -> Self:
        if not self.is_pass_fail:
            points = sorted(int(point) for point in self.anchors if point.isdecimal())
            if len(points) < max(2, len(self.anchors)) or points != list(
                range(points[0], points[0] + len(points))
            ):
                raise ValueError(
                    f'"{self.name}" needs an anchor for each point of its scale, or for "pass" and "fail"'
                )
        if not all(text.strip() for text in self.anchors.values()):
            raise ValueError(f'"{self.name}" has an empty anchor; describe that point')
        return self

    @property
    def is_pass_fail(self) -> bool:
        return set(self.anchors) == set(PASS_FAIL)

    @cached_property
    def points(self) -> dict[str, int]:
        """Each anchor's value, best first."""
        values = PASS_FAIL if self.is_pass_fail else {point: int(point) for point in self.anchors}
        return dict(sorted(values.items(), key=lambda item: -item[1]))

    @cached_property
    def text(self) -> str:
        """What a judge or a person reads."""
        lines = [self.question, *(f"{point}: {self.anchors[point]}" for point in self.points)]
        if self.not_applicable:
            lines.append(f"not_applicable: {self.not_applicable}")
        return "\n".join(" ".join(line.split()) for line in lines)

    @cached_property
    def metric(self) -> Metric:
        """Its hash covers this dimension's own wording only, so editing another keeps its ratings."""
        low, high = min(self.points.values()), max(self.points.values())
        return Metric(name=self.name, low=low, high=high, better="higher", definition=fingerprint(self.text))


class Rubric(Section):
    name: str = Field(pattern=r"^[\w.-]{1,64}$")
    instructions: str = ""
    sees: frozenset[Literal["audio", "transcript", "tool_calls", "goal", "system_prompt"]]
    dimensions: tuple[Dimension, ...] = Field(min_length=1, max_length=50)

    @model_validator(mode="after")
    def _is_answerable(self) -> Self:
        if not self.sees & {"audio", "transcript"}:
            raise ValueError('"sees" must include "audio" or "transcript"')
        if len({dimension.name for dimension in self.dimensions}) < len(self.dimensions):
            raise ValueError("two dimensions have the same name; rename one")
        return self
