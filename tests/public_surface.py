"""Lists all that programs may rely on. `python -m tests.public_surface` adds what is new to the record."""

import inspect
import json
import typing
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi.openapi.utils import get_openapi
from typer.main import get_command

import secondear
from secondear.cli import app
from secondear.web.app import ROUTERS
from tests.calls import SAMPLES, command

RECORD = Path(__file__).with_suffix(".txt")


def current_surface() -> set[str]:
    return {*_python_names(), *_commands(get_command(app), "secondear"), *_routes(), *_run_keys()}


def _python_names() -> Iterator[str]:
    for name in secondear.__all__:
        value = getattr(secondear, name)
        yield f"python {name}"
        if inspect.isfunction(value):
            yield from _parameters(name, value)
            yield from _fields(f"{name}()", value.__annotations__.get("return"), ())
        else:
            yield from _fields(name, value, ())


def _parameters(name: str, function) -> Iterator[str]:
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind == parameter.VAR_KEYWORD:
            for options in typing.get_args(parameter.annotation):
                yield from (f"python {name}({key}=)" for key in options.__annotations__)
        elif parameter.kind == parameter.VAR_POSITIONAL:
            yield f"python {name}(*)"
        else:
            yield f"python {name}({parameter.name}=)"
            if parameter.kind != parameter.KEYWORD_ONLY:
                yield f"python {name}({parameter.name} at {position})"
            if parameter.default is not parameter.empty:
                yield f"python {name}({parameter.name} is optional)"


def _fields(path: str, annotation, parents: tuple) -> Iterator[str]:
    """A result's fields are also the keys of its command's JSON."""
    if is_dataclass(annotation) and annotation not in (*parents, secondear.Estimate):
        for field in fields(annotation):
            if not field.name.startswith("_") and field.name not in ("routing", "verdicts"):
                yield f"field {path}.{field.name}"
                yield from _fields(f"{path}.{field.name}", field.type, (*parents, annotation))
    for argument in typing.get_args(annotation):
        yield from _fields(path, argument, parents)


def _commands(group, path: str) -> Iterator[str]:
    yield f"command {path}"
    for parameter in group.params:
        flags = [flag for flag in (*parameter.opts, *parameter.secondary_opts) if flag.startswith("-")]
        yield from (f"command {path} {flag}" for flag in flags)
    for name, subcommand in getattr(group, "commands", {}).items():
        yield from _commands(subcommand, f"{path} {name}")


def _routes() -> Iterator[str]:
    routes = [route for router in ROUTERS for route in router.routes]
    for path, operations in get_openapi(title="secondear", version="0", routes=routes)["paths"].items():
        yield from (f"route {method.upper()} {path}" for method in operations)


def _run_keys() -> Iterator[str]:
    with TemporaryDirectory() as workspace:
        printed = command("run", SAMPLES / "call-01.opus", "--json", "--workspace", workspace).stdout
    return _keys("json run", json.loads(printed))


def _keys(path: str, value) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _keys(path, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            # What stands in these depends on the call.
            if key not in ("unavailable", "attributes", "measurements", "faults", "figures"):
                yield from _keys(f"{path}.{key}", item)


if __name__ == "__main__":
    recorded = set(RECORD.read_text().splitlines()) if RECORD.exists() else set()
    RECORD.write_text("".join(f"{line}\n" for line in sorted(recorded | current_surface())))
