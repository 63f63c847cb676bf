"""A defect that was put into a call on purpose."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from secondear.records.conversation import Attribute, Conversation, Role

Severity: TypeAlias = Literal["mild", "moderate", "severe"]
SEVERITIES: tuple[Severity, ...] = ("mild", "moderate", "severe")
Defect: TypeAlias = Literal[
    "clipping", "dead_air", "noise", "truncation", "overdub", "resampling", "dropout", "echo"
]
DEFECTS: tuple[str, ...] = get_args(Defect)
UNDAMAGED = "none"  # the defect of an original's copy, which hides among the damaged ones
HARMLESS = "harmless"  # the defect of a copy that was changed in a way that nobody would hear
HARMLESS_REPEAT = 500  # a judge's pass with this number hears such a change; --repeats never reaches it


@dataclass(frozen=True, kw_only=True)
class DefectRecipe:
    """With the original recording, this decides every sample of the damaged one."""

    defect: str
    severity: Severity
    role: Role | None  # None in a recording whose voices are mixed
    start_s: float
    end_s: float
    amount: float  # in the defect's own unit
    seed: int


@dataclass(frozen=True, kw_only=True)
class PlantedClip:
    """A row of a manifest."""

    item: str
    original: str  # an id
    original_hash: str  # since ids may repeat
    recipe: DefectRecipe | None  # None for the undamaged copy
    is_split: bool
    language: str | None = None

    def attributes(self) -> dict[str, Attribute]:
        recipe = vars(self.recipe) if self.recipe else {"defect": UNDAMAGED}
        stated = {"original": self.original, **recipe, "original_hash": self.original_hash}
        return {name: value for name, value in stated.items() if value is not None}


def original_hash(original: Conversation) -> str:
    return f"h{original.recording_hash}"  # the letter keeps a spreadsheet from taking it for a number
