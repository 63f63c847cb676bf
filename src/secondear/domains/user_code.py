"""Python that the user wrote: a domain's files, agents and hooks."""

import asyncio
import hashlib
import importlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import anyio

from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.text.written import storable

_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Function:
    call: Callable[..., Any]
    name: str

    @classmethod
    def of(cls, given: str | Callable[..., Any], option: str) -> Self:
        """Takes a callable, or loads python:MODULE:NAME, where MODULE may be a file."""
        if not isinstance(given, str):
            return cls(given, getattr(given, "__name__", type(given).__name__))
        place, _, name = given.removeprefix("python:").rpartition(":")
        if not (given.startswith("python:") and place and name):
            raise InputError(f'{option} "{given}": write python:MODULE:NAME')
        module = load_module(place, option)
        function = getattr(module, name, None)
        if not callable(function):
            raise InputError(f'{option}: {place} has no function "{name}"')
        return cls(function, given)

    @property
    def fingerprint(self) -> str:
        """Covers the file that defines the function, but not the modules that the file imports."""
        try:
            source = Path(inspect.getfile(self.call if inspect.isroutine(self.call) else type(self.call)))
            return fingerprint(self.name, hash_of_file(source))
        except (TypeError, OSError):
            return fingerprint(self.name)

    async def __call__(self, first: Any, **offered: Any) -> Any:
        """Calls the function, which may be async, with `first` and any of `offered` that it accepts."""
        parameters = list(inspect.signature(self.call).parameters.values())[1:]
        takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        names = {parameter.name for parameter in parameters}
        wanted = {name: value for name, value in offered.items() if takes_all or name in names}
        try:
            # It runs in a thread, so that a blocking function does not hold up other conversations.
            result = await anyio.to_thread.run_sync(
                partial(self.call, first, **wanted), abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1)
            )
            return await result if inspect.isawaitable(result) else result
        except (SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():  # we cancelled it, as at a time-out
                raise
            raise RuntimeError(f"it stopped with {error!r}").with_traceback(error.__traceback__) from None

    def require_parameters(self, option: str, first: str, *optional: str) -> None:
        parameters = list(inspect.signature(self.call).parameters.values())
        unknown = [name for name in required_names(parameters[1:]) if name not in optional]
        if unknown or not parameters:
            raise InputError(
                f"{option}: {self.name} must take {first}, and may take {' and '.join(optional)} by those "
                "names"
            )


def required_names(parameters: Iterable[inspect.Parameter]) -> list[str]:
    """Returns the names of the parameters that must be given an argument."""
    return [
        parameter.name
        for parameter in parameters
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    ]


def load_module(place: str, option: str) -> ModuleType:
    """Loads a module by its name, or by the path of its file."""
    return load_file(Path(place)) if place.endswith(".py") else _imported(place, option)


def load_file(path: Path) -> ModuleType:
    name = f"_secondear_{fingerprint(str(path.absolute()))}"
    spec = spec_from_file_location(name, path)
    if not (path.is_file() and spec):
        raise InputError(f"{path} is not there")
    module = module_from_spec(spec)
    sys.modules[name] = module
    if not path.is_relative_to(_PACKAGE):
        _import_from(path.absolute().parent)  # as `python FILE` does
    try:
        # Compile the source, since cached bytecode can miss an edit made within the same second.
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be loaded: {described(error)}") from error
    return module


def hash_of_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:24]


def described(error: BaseException) -> str:
    frames = [] if isinstance(error, SyntaxError) else traceback.extract_tb(error.__traceback__)
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return storable(f"{type(error).__name__}: {str(error)[:300]}{place}")


def _import_from(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _imported(name: str, option: str) -> ModuleType:
    _import_from(Path.cwd())  # `python -m` does this, but a console script does not
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise InputError(f'{option}: the module "{name}" cannot be imported. {described(error)}') from error
