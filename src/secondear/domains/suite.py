"""A test suite: tasks from one file, from a folder, or from a domain."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from secondear.domains.canned_tools import SUCCESS, with_expected_tools
from secondear.domains.domain import Domain, built_in_domains, read_domain
from secondear.domains.tasks import Task, WrittenTask, read_written_tasks
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint


@dataclass(frozen=True, kw_only=True)
class Suite:
    path: Path  # absolute
    domain: Domain  # an empty one, if the tasks stand alone
    has_domain: bool
    tasks: list[WrittenTask]

    def as_written(self, tasks: Sequence[Task]) -> list[WrittenTask]:
        """Returns some of its tasks with the places where they are written."""
        ids = {task.id for task in tasks}
        return [written for written in self.tasks if written.task.id in ids]


def suite_path(name: str) -> Path:
    """The absolute path of a suite, which may be named as a built-in domain."""
    built_in = built_in_domains()
    return built_in[name] if name in built_in and not Path(name).exists() else Path(name).resolve()


def read_suite(name: str, domain: str | None = None) -> Suite:
    """`domain` gives a policy, a database and tools to tasks that are kept outside it."""
    path = suite_path(name)
    if (path / "policy.md").is_file():
        home = read_domain(name)
        return Suite(
            path=home.folder,
            domain=read_domain(domain) if domain else home,
            has_domain=True,
            tasks=read_written_tasks(*home.task_places),
        )
    if not path.exists():
        raise InputError(f"{name} is not there; give a TOML file of [[tasks]], a folder of them, or a domain")
    tasks = read_written_tasks(Path(name))  # so that an error names the file as the user did
    if domain:
        return Suite(path=path, domain=read_domain(domain), has_domain=True, tasks=tasks)
    stand_in = with_expected_tools(_empty_domain(path), [written.task for written in tasks])
    return Suite(path=path, domain=stand_in, has_domain=False, tasks=tasks)


def _empty_domain(path: Path) -> Domain:
    return Domain(
        name=path.stem,
        folder=path if path.is_dir() else path.parent,
        policy="",
        state_json="{}",
        tools={},
        fingerprint=fingerprint("no domain"),
        other_tools_result=SUCCESS,  # an error would stop a wrong action, and so hide it
    )
