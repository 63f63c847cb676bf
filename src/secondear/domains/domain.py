"""A domain's folder: its policy, database, tools and tasks."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from secondear.domains.tasks import Task, read_tasks
from secondear.domains.tools import DomainTool, read_tools
from secondear.domains.user_code import hash_of_file
from secondear.domains.world import World
from secondear.formats.json_text import read_json
from secondear.formats.tables import decode_text
from secondear.llm.prompt import Tool
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint

BUILT_IN = Path(__file__).parent
_LARGEST_TEXT_BYTES = 4 << 20


@dataclass(frozen=True, kw_only=True)
class Domain:
    name: str
    folder: Path
    policy: str
    state_json: str
    tools: Mapping[str, DomainTool]
    fingerprint: str  # covers everything but the tasks
    other_tools_result: str | None = None  # for the tools that it does not have

    @property
    def source(self) -> str:
        return self.name if self.folder.parent == BUILT_IN else str(self.folder)

    @property
    def offered(self) -> list[Tool]:
        return [tool.offered for tool in self.tools.values()]

    @property
    def task_places(self) -> tuple[Path, Path]:
        return self.folder / "tasks.toml", self.folder / "tasks"

    def world(self) -> World:
        return World(self.state_json, self.tools, self.other_tools_result)

    def tasks(self, suite: Sequence[str] = ()) -> list[Task]:
        """Returns the domain's tasks, or the suite's tasks if a suite is given."""
        for place in suite:
            if not Path(place).exists():
                raise InputError(
                    f"--suite {place} is not there; give a TOML file of tasks, or a folder of them"
                )
        if suite:
            return read_tasks(*map(Path, suite))
        return read_tasks(*self.task_places)


def built_in_domains() -> dict[str, Path]:
    """Returns the folders by name."""
    return {policy.parent.name: policy.parent for policy in BUILT_IN.glob("*/policy.md")}


def domain_folder(name: str) -> Path:
    """Finds a domain's folder. A user's folder takes precedence over a built-in domain of that name."""
    built_in = built_in_domains()
    if (Path(name) / "policy.md").is_file():
        return Path(name).resolve()
    if name not in built_in:
        raise InputError(
            f'The domain "{name}" is not known; use {", ".join(built_in)}, or a folder with a policy.md. '
            'Start one with "secondear domain copy retail DIR".'
        )
    return built_in[name]


def read_domain(name: str) -> Domain:
    folder = domain_folder(name)
    database = folder / "database.json"
    code = folder / "tools.py"
    state = read_json(str(database)) if database.exists() else {}
    if not isinstance(state, dict):
        raise InputError(f'{database} must hold one object, such as {{"orders": {{...}}}}')
    policy = read_text(folder / "policy.md")
    return Domain(
        name=folder.name,
        folder=folder,
        policy=policy,
        state_json=json.dumps(state),
        tools=read_tools(code) if code.exists() else {},
        fingerprint=fingerprint(policy, state, hash_of_file(code) if code.exists() else False),
    )


def read_text(path: Path) -> str:
    """Reads a policy, a prompt or another short text of the user's."""
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_TEXT_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}") from error
    if len(content) > _LARGEST_TEXT_BYTES:
        raise InputError(f"{path} is over the limit of {_LARGEST_TEXT_BYTES >> 20} MB; shorten it")
    text = decode_text(content, str(path))
    if "\0" in text:
        raise InputError(f"{path} is not a text file; save it as plain text")
    return "\n".join(text.splitlines()).strip()
