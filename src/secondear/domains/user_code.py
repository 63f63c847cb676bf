"""Python that the user wrote: a domain's files, agents and hooks."""

import asyncio
import hashlib
import importlib
import inspect
import sys
import traceback
from collections.abc import Callable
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
        """From a callable, or from python:MODULE:NAME, where MODULE may be a file."""
        if not isinstance(given, str):
            return cls(given, getattr(given, "__name__", type(given).__name__))
        place, _, name = given.removeprefix("python:").rpartition(":")
        if not (given.startswith("python:") and place and name):
            raise InputError(f'{option} "{given}": write python:MODULE:NAME')
        module = load_file(Path(place)) if place.endswith(".py") else _imported(place, option)
        if not callable(found := getattr(module, name, None)):
            raise InputError(f'{option}: {place} has no function "{name}"')
        return cls(found, given)

    @property
    def fingerprint(self) -> str:
        """Covers the file that defines it, but not what that imports."""
        try:
            source = Path(inspect.getfile(self.call if inspect.isroutine(self.call) else type(self.call)))
            return fingerprint(self.name, hash_of_file(source))
        except (TypeError, OSError):
            return fingerprint(self.name)

    async def __call__(self, first: Any, **offered: Any) -> Any:
        """It gets `first`, and those of the rest that it has a parameter for. It may be async."""
        parameters = list(inspect.signature(self.call).parameters.values())[1:]
        takes_all = any(one.kind is one.VAR_KEYWORD for one in parameters)
        names = {one.name for one in parameters}
        wanted = {name: value for name, value in offered.items() if takes_all or name in names}
        try:
            # In a thread, so that one that waits holds up no other conversation.
            result = await anyio.to_thread.run_sync(
                partial(self.call, first, **wanted), abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1)
            )
            return await result if inspect.isawaitable(result) else result
        except (SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():  # by us, as at a time-out
                raise
            raise RuntimeError(f"it stopped with {error!r}").with_traceback(error.__traceback__) from None

    def require_parameters(self, option: str, first: str, *optional: str) -> None:
        parameters = list(inspect.signature(self.call).parameters.values())
        unknown = [
            one.name
            for one in parameters[1:]
            if one.default is one.empty
            and one.name not in optional
            and one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
        ]
        if unknown or not parameters:
            raise InputError(
                f"{option}: {self.name} must take {first}, and may take {' and '.join(optional)} by those "
                "names"
            )


def load_file(path: Path) -> ModuleType:
    name = f"_secondear_{fingerprint(str(path.absolute()))}"
    spec = spec_from_file_location(name, path)
    if not (path.is_file() and spec):
        raise InputError(f"{path} is not there")
    module = sys.modules[name] = module_from_spec(spec)
    if not path.is_relative_to(_PACKAGE):
        _import_from(path.absolute().parent)  # as for `python FILE`
    try:
        # From the source, as cached bytecode can miss an edit made within the same second.
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be loaded: {described(error)}") from error
    return module


def hash_of_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:24]


def described(error: BaseException) -> str:
    frames = [] if isinstance(error, SyntaxError) else traceback.extract_tb(error.__traceback__)
    place = "".join(f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in frames[-1:])
    return storable(f"{type(error).__name__}: {str(error)[:300]}{place}")


def _import_from(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _imported(name: str, option: str) -> ModuleType:
    _import_from(Path.cwd())  # as for `python -m`, which a console script does not do
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise InputError(f'{option}: the module "{name}" cannot be imported. {described(error)}') from error
