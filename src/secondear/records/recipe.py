"""How a model judge was made, so that it can be made again."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from secondear.records.rubric import Rubric

Presentation: TypeAlias = Literal["timeline", "mix", "agent", "stereo"]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    model: str
    rubric: Rubric  # as it was then
    rubric_source: str  # a built-in rubric's name, or a file
    presentation: Presentation
    temperature: float | None
    tools_of: str | None = None  # the domain or the Python file whose read-only tools it had
    longest_part_s: float | None = None
    tools_mask: tuple[str, ...] = ()  # the patterns that were masked in the tools' results
