"""A domain's tools: plain functions that take the database first."""

import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from secondear.domains.user_code import described, load_file
from secondear.llm.prompt import Tool
from secondear.records.errors import InputError


@dataclass(frozen=True, kw_only=True)
class DomainTool:
    offered: Tool
    function: Callable[..., Any]
    arguments: type[BaseModel]
    read_only: bool

    def parsed(self, arguments: str) -> dict[str, Any]:
        """Raises ValueError, in words for the model, if the arguments do not fit the function."""
        try:
            given = self.arguments.model_validate_json(arguments.strip() or "{}")
        except ValidationError as error:
            problems = (
                f"{'.'.join(map(str, problem['loc'])) or 'arguments'}: {problem['msg']}"
                for problem in error.errors()
            )
            raise ValueError("; ".join(problems)) from None
        return dict(given)

    def __call__(self, state: Any, arguments: str) -> str:
        return result_text(self.function(state, **self.parsed(arguments)))


def result_text(result: Any) -> str:
    """Returns a tool's result as a model is shown it: text as it is, and anything else as JSON."""
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=str)


def read_tools(path: Path) -> dict[str, DomainTool]:
    """Makes a tool of every public function in the file. Its READ_ONLY lists those that change nothing."""
    module = load_file(path)
    functions = {
        name: value
        for name, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__ and not name.startswith("_")
    }
    read_only = [getattr(entry, "__name__", entry) for entry in getattr(module, "READ_ONLY", ())]
    for name in read_only:
        if name not in functions:
            raise InputError(f'{path}: READ_ONLY names "{name}", which is not one of its functions')
    return {name: _tool(path, name, function, name in read_only) for name, function in functions.items()}


def _tool(path: Path, name: str, function: Callable[..., Any], read_only: bool) -> DomainTool:
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters or inspect.iscoroutinefunction(function):
        raise InputError(
            f'{path}: "{name}" must be a plain function that takes the database first. '
            "If it is not a tool, start its name with an underscore."
        )
    return tool_of(path, name, function, parameters[1:], read_only)


def tool_of(
    path: Path,
    name: str,
    function: Callable[..., Any],
    parameters: Sequence[inspect.Parameter],
    read_only: bool,
) -> DomainTool:
    """Describes a function to a model, which is to supply these of its parameters."""
    try:
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {}
        for parameter in parameters:
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[parameter.name] = (hints.get(parameter.name, Any), default)
        arguments = create_model(
            name, __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **fields
        )
        schema = arguments.model_json_schema()
    except Exception as error:
        raise InputError(
            f'{path}: the parameters of "{name}" must have JSON types. {described(error)}'
        ) from error
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    offered = Tool(
        name=name, description=inspect.getdoc(function) or name.replace("_", " "), parameters=schema
    )
    return DomainTool(offered=offered, function=function, arguments=arguments, read_only=read_only)
