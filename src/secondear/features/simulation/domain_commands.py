"""Starting a domain, and checking it."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from secondear.domains.domain import Domain, domain_folder, read_domain
from secondear.domains.suite import read_suite
from secondear.domains.tasks import Task
from secondear.features.simulation.candidates import candidate_of
from secondear.features.simulation.paying import pool_for
from secondear.features.simulation.personas import read_personas
from secondear.features.simulation.setting import Setting
from secondear.features.simulation.soundness import TaskCheck, check_task
from secondear.features.simulation.task_choice import chosen_tasks, some_ids
from secondear.features.simulation.trials import Trial
from secondear.records.errors import InputError
from secondear.records.result import Result
from secondear.records.settings import Settings
from secondear.runtime.tasks import run_to_end
from secondear.workspace import PathLike
from secondear.workspace.arguments import as_paths


@dataclass(frozen=True, kw_only=True)
class DomainCheck(Result):
    domain: str
    ok: bool
    tasks: list[TaskCheck]
    warnings: list[str] = field(default_factory=list)


def check_domain(domain: PathLike, *, suite: Sequence[PathLike] | PathLike = ()) -> DomainCheck:
    """On every task the solution must earn 1, and an agent that only talks must earn 0.

    A task that needs no tool is exempt from the second. `domain` may also be one file of tasks.
    """
    if Path(domain).is_file():
        lone_file = read_suite(os.fspath(domain))
        loaded = lone_file.domain
        written = [entry.task for entry in lone_file.tasks]
    else:
        loaded = read_domain(os.fspath(domain))
        written = loaded.tasks(as_paths([suite]))
    tasks, warnings = chosen_tasks(written)
    checks = [check_task(loaded, task) for task in tasks]
    if (loaded.folder / "reference.py").exists():
        checks = [
            replace(check, reference_reward=_reference_reward(loaded, task))
            for check, task in zip(checks, tasks, strict=True)
        ]
        lost = [
            check.task
            for check in checks
            if check.solution_reward is not None and check.reference_reward != 1
        ]
        if lost:
            warnings.append(f"With the scripted caller, the rule-based agent fails {some_ids(lost)}.")
    return DomainCheck(
        domain=loaded.name, ok=not any(check.problems for check in checks), tasks=checks, warnings=warnings
    )


def copy_domain(domain: PathLike, out: PathLike) -> Path:
    """Copies a domain into a new folder, as the starting point for the user's own."""
    try:
        if Path(out).exists() and any(Path(out).iterdir()):
            raise InputError(f"{out} is not empty; name a new folder")
        ignore = shutil.ignore_patterns("__pycache__")
        return Path(shutil.copytree(domain_folder(os.fspath(domain)), out, ignore=ignore, dirs_exist_ok=True))
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror or error}") from error


def _reference_reward(domain: Domain, task: Task) -> float | None:
    settings = Settings()
    pool = pool_for(settings)
    trial = Trial(
        setting=Setting(domain=domain, pool=pool),
        candidate=candidate_of("reference", domain, pool, settings.simulation, None),
        task=task,
        persona=read_personas([])[0],
        number=0,
    )
    outcome = run_to_end(trial.play("check", datetime.now(UTC), pool.ask)).conversation.outcome
    return outcome.reward if outcome else None
