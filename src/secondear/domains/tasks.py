"""What a caller wants and knows, and what must be true afterwards."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, field_validator

from secondear.formats.toml_file import read_toml
from secondear.records.conversation import ToolCall
from secondear.records.errors import InputError
from secondear.records.settings import Section


class _Written(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class ScriptLine(_Written):
    say: str = Field(min_length=1)
    instead_of_yes: bool = False  # said in place of a yes when the agent asks for confirmation


class SolutionStep(_Written):
    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)

    def call(self, number: int) -> ToolCall:
        return ToolCall(
            name=self.tool, arguments=json.dumps(self.arguments, default=str), id=f"step_{number}"
        )


@dataclass(frozen=True, kw_only=True)
class Brief:
    """The part of a task that the simulated caller is given."""

    goal: str
    knows: Mapping[str, str]
    slips: Mapping[str, str]
    script: tuple[ScriptLine, ...]


class Task(_Written):
    id: str = Field(pattern=r"^[\w.-]{1,100}$")
    kind: str | None = None
    draft: bool = False
    goal: str = Field(min_length=1)
    knows: dict[str, str] = Field(default_factory=dict)
    slips: dict[str, str] = Field(default_factory=dict)  # what the caller says by mistake, the first time
    script: tuple[ScriptLine, ...] = ()
    solution: tuple[SolutionStep, ...] = ()
    expect: dict[str, Any] = Field(default_factory=dict)  # what changes in the database; all else must stay
    must_tell: tuple[tuple[str, ...], ...] = ()  # each fact, in the forms that count

    @field_validator("script", mode="before")
    @classmethod
    def _plain_lines(cls, lines: Any) -> Any:
        if not isinstance(lines, list):
            return lines
        return [{"say": line} if isinstance(line, str) else line for line in lines]

    @field_validator("must_tell", mode="before")
    @classmethod
    def _single_forms(cls, facts: Any) -> Any:
        if not isinstance(facts, list):
            return facts
        return [fact if isinstance(fact, list) else [fact] for fact in facts]

    @field_validator("must_tell")
    @classmethod
    def _can_be_told(cls, facts: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], ...]:
        for forms in facts:
            if not forms or not all(any(map(str.isalnum, form)) for form in forms):
                raise ValueError("a fact needs a word or a number")
        return facts

    @field_validator("expect")
    @classmethod
    def _as_json(cls, changes: dict[str, Any]) -> Any:
        return json.loads(json.dumps(changes, default=str))  # TOML has dates, and the database has not

    @property
    def has_expectations(self) -> bool:
        """Without any, an agent that does nothing would pass."""
        return bool(self.expect or self.must_tell)

    @property
    def brief(self) -> Brief:
        return Brief(
            goal=self.goal,
            knows=self.knows,
            slips=self.slips,
            script=self.script or (ScriptLine(say=self.goal),),
        )


class _File(Section):
    tasks: tuple[Task, ...] = Field(min_length=1)


def read_tasks(*places: Path) -> list[Task]:
    """Reads tasks, including drafts, from TOML files and from folders of them."""
    tasks = [task for file in _files(places) for task in read_toml(file, _File).tasks]
    if not tasks:
        raise InputError(
            f"There are no tasks in {' or '.join(map(str, places))}; write them as [[tasks]] in TOML"
        )
    name, count = Counter(task.id for task in tasks).most_common(1)[0]
    if count > 1:
        raise InputError(f'{places[0]}: {count} tasks have the id "{name}"; rename one')
    return tasks


def _files(places: tuple[Path, ...]) -> Iterator[Path]:
    for place in places:
        if place.is_dir():
            yield from (file for file in sorted(place.rglob("*.toml")) if not file.name.startswith("."))
        elif place.exists():
            yield place
