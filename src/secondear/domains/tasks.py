"""What a caller wants and knows, and what must be true afterwards."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from secondear.domains.expectations import CannedTool, ExpectedCall, MetricLimit
from secondear.domains.task_errors import error_at, explained
from secondear.formats.rule_file import rules_from
from secondear.formats.toml_file import read_toml
from secondear.records.conversation import ToolCall
from secondear.records.errors import InputError
from secondear.records.rules import Rule
from secondear.records.settings import Section

_NOT_TASKS = ("secondear.toml", "pyproject.toml")


class _Written(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class ScriptLine(_Written):
    say: str = ""
    press: str = ""  # keys on the phone's keypad
    instead_of_yes: bool = False  # said in place of a yes when the agent asks for confirmation

    @model_validator(mode="after")
    def _says_or_presses(self) -> "ScriptLine":
        if bool(self.say) == bool(self.press):
            raise ValueError('a line needs either "say" or "press", as in { press = "1" }')
        if set(self.press) - set("0123456789*#"):
            raise ValueError('"press" takes only the keys 0 to 9, * and #, as in { press = "1234#" }')
        return self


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
    language: str | None = None
    agent_opens: bool = False


class _Shared(_Written):
    """What may be written in a task, or at the top of a file for all of its tasks."""

    rules: tuple[Rule, ...] = ()
    limits: dict[str, MetricLimit] = Field(default_factory=dict)  # by metric
    tools: dict[str, CannedTool] = Field(default_factory=dict)  # canned results, by the tool's name
    language: str | None = None  # the caller's; without it, the script's words decide
    agent_opens: bool = False  # the agent places the call, and the caller picks up

    @field_validator("rules", mode="before")
    @classmethod
    def _ready_made_names(cls, rules: Any) -> Any:
        if not isinstance(rules, list):
            return rules
        return [{"use": rule} if isinstance(rule, str) else rule for rule in rules]

    @field_validator("rules")
    @classmethod
    def _have_sound_patterns(cls, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
        try:
            rules_from([rule.model_dump(exclude_unset=True) for rule in rules])
        except InputError as error:
            raise ValueError(str(error)) from None
        return rules


class Task(_Shared):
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
    must_not_tell: tuple[tuple[str, ...], ...] = ()  # no form of any of these may be said
    must_call: tuple[ExpectedCall, ...] = ()  # in this order; other calls may come between
    criteria: tuple[str, ...] = ()  # plain sentences, for a judge
    covers: tuple[str, ...] = ()  # the rules of the agent's prompt that the task tests
    written_by: str | None = None  # the model that drafted it

    @model_validator(mode="before")
    @classmethod
    def _goal_from_script(cls, keys: Any) -> Any:
        if not isinstance(keys, dict) or "goal" in keys or not isinstance(keys.get("script"), list):
            return keys
        lines = [line.get("say", "") if isinstance(line, dict) else line for line in keys["script"]]
        goal = " ".join(map(str, lines)).strip()
        return keys | {"goal": goal or ("Use the keypad." if lines else "")}

    @field_validator("criteria")
    @classmethod
    def _are_sentences(cls, criteria: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(str.strip, criteria)):
            raise ValueError("a criterion is empty; write a sentence, or delete it")
        return criteria

    @field_validator("script", mode="before")
    @classmethod
    def _plain_lines(cls, lines: Any) -> Any:
        if not isinstance(lines, list):
            return lines
        return [{"say": line} if isinstance(line, str) else line for line in lines]

    @field_validator("must_tell", "must_not_tell", mode="before")
    @classmethod
    def _single_forms(cls, facts: Any) -> Any:
        if not isinstance(facts, list):
            return facts
        return [fact if isinstance(fact, list) else [fact] for fact in facts]

    @field_validator("must_tell", "must_not_tell")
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
        """Whether it can earn a reward. Without any, an agent that does nothing would earn it."""
        return bool(self.expect or self.must_tell)

    @property
    def has_test_checks(self) -> bool:
        """Whether it has checks that count in a test, but not towards its reward."""
        return bool(self.must_not_tell or self.must_call or self.criteria or self.rules or self.limits)

    @property
    def checks_something(self) -> bool:
        """Whether a test of it could fail."""
        return self.has_expectations or self.has_test_checks

    @property
    def brief(self) -> Brief:
        return Brief(
            goal=self.goal,
            knows=self.knows,
            slips=self.slips,
            script=self.script or (ScriptLine(say=self.goal),),
            language=self.language,
            agent_opens=self.agent_opens,
        )


class _Document(Section):
    model_config = ConfigDict(extra="allow")


class _File(_Shared):
    tasks: tuple[Task, ...] = Field(min_length=1)

    def completed(self, task: Task) -> Task:
        """Adds the file's rules, limits and tools to a task. The task's own take precedence."""
        rules = {rule.name: rule for rule in (*self.rules, *task.rules)}
        tools = {name: tool.described_as(self.tools.get(name)) for name, tool in task.tools.items()}
        agent_opens = task.agent_opens if "agent_opens" in task.model_fields_set else self.agent_opens
        return task.model_copy(
            update={
                "rules": tuple(rules.values()),
                "limits": self.limits | task.limits,
                "tools": self.tools | tools,
                "language": task.language or self.language,
                "agent_opens": agent_opens,
            }
        )


@dataclass(frozen=True)
class WrittenTask:
    """A task, and where it is written."""

    task: Task
    file: Path
    position: int

    def error(self, problem: str, *keys: str) -> InputError:
        return error_at(self.file, ("tasks", self.position, *keys), problem)


def read_tasks(*places: Path) -> list[Task]:
    """Reads tasks, including drafts, from TOML files and from folders of them."""
    return [written.task for written in read_written_tasks(*places)]


def read_written_tasks(*places: Path) -> list[WrittenTask]:
    by_id: dict[str, WrittenTask] = {}
    for file in _files(places):
        try:
            content = _File.model_validate(read_toml(file, _Document).model_extra)
        except ValidationError as error:
            raise explained(file, error, _File.model_json_schema()) from None
        for position, task in enumerate(content.tasks):
            written = WrittenTask(content.completed(task), file, position)
            if task.id in by_id:
                raise written.error(f'2 tasks have the id "{task.id}"; rename one', "id")
            by_id[task.id] = written
    if not by_id:
        raise InputError(
            f"There are no tasks in {' or '.join(map(str, places))}; write them as [[tasks]] in TOML"
        )
    return list(by_id.values())


def _files(places: tuple[Path, ...]) -> Iterator[Path]:
    for place in places:
        if place.is_dir():
            for file in sorted(place.rglob("*.toml")):
                is_hidden = any(part.startswith(".") for part in file.relative_to(place).parts)
                if not is_hidden and file.name not in _NOT_TASKS:
                    yield file
        elif place.exists():
            yield place
