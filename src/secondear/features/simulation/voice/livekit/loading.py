"""From livekit:MODULE:NAME to a line that runs that agent."""

import inspect
from collections.abc import Callable
from functools import partial
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from secondear.domains.user_code import described, hash_of_file, load_module, required_names
from secondear.features.simulation.voice.line import CallContext, Line
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint

WHAT_TO_NAME = (
    "Name an Agent, its class, or a function that returns an Agent or `session, agent` without starting them."
)


def livekit_line(given: str) -> tuple[Callable[[CallContext], Line], str]:
    """Returns what makes a line for each call, and a fingerprint that covers the module's own file."""
    place, _, name = given.removeprefix("livekit:").rpartition(":")
    if not (place and name):
        raise InputError(f'--agent "{given}": write livekit:MODULE:NAME, as in livekit:agent.py:make_session')
    try:
        from livekit.agents import Agent

        from secondear.features.simulation.voice.livekit.line import LiveKitLine
    except ImportError as error:
        raise InputError(
            f"--agent {given} needs livekit-agents 1.8 or later. Install secondear in your agent's "
            f'environment, or run: pip install "livekit-agents>=1.8". {described(error)}'
        ) from error
    module = load_module(place, "--agent")
    if not hasattr(module, name):
        raise InputError(f'--agent: {place} has no "{name}". {WHAT_TO_NAME}')
    named = getattr(module, name)
    if isinstance(named, Agent):
        make = partial(_from_fresh_module, module, name)
    elif callable(named):
        _require_no_arguments(named, name)
        make = named
    else:
        raise InputError(f"--agent: {name} is of the type {type(named).__name__}. {WHAT_TO_NAME}")
    source = hash_of_file(Path(module.__file__)) if module.__file__ else None
    return partial(LiveKitLine, given, make), fingerprint(given, source)


def _from_fresh_module(module: ModuleType, name: str) -> Any:
    """Runs the module again, since an Agent remembers its conversation and so can take only one call."""
    assert module.__spec__ and module.__spec__.loader
    fresh = module_from_spec(module.__spec__)
    module.__spec__.loader.exec_module(fresh)
    return getattr(fresh, name)


def _require_no_arguments(make: Callable[..., Any], name: str) -> None:
    parameters = inspect.signature(make).parameters.values()
    required = [parameter for parameter in required_names(parameters) if parameter != "session_name"]
    if required:
        raise InputError(
            f"--agent: {name} needs the argument {required[0]}, but a test call has no job and no room. "
            "Move the lines that make the AgentSession and the Agent into a function with no arguments that "
            "returns `session, agent`. Call it from your entrypoint, and name it here."
        )
