"""What a user should know about a model, said once and plainly in place of the SDKs' own warnings."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any

from secondear.llm.models import ModelName

if TYPE_CHECKING:
    from pydantic_ai.profiles import ModelDeprecation

_is_in_sdk: ContextVar[bool] = ContextVar("is_in_sdk", default=False)

log = logging.getLogger(__name__)


@cache
def note_once(text: str) -> None:
    log.warning("%s", text)


def note_ignored_temperature(model: ModelName, temperature: float) -> None:
    note_once(f"{model} takes no temperature, so the setting of {temperature:g} has no effect on it.")


def note_deprecation(model: ModelName, deprecation: "ModelDeprecation") -> None:
    text = f"The provider has deprecated {model}"
    if deprecation.retirement_date:
        text += f", with a retirement date of {deprecation.retirement_date}"
    if deprecation.rerouted_to:
        text += f". Once it is retired, {deprecation.rerouted_to} answers under its name"
    if deprecation.replacement:
        text += f". The provider recommends {deprecation.replacement}"
    note_once(f"{text}.")


@contextmanager
def sdk_warnings_hidden() -> Iterator[None]:
    """Sends this task's Python warnings to the debug log. `catch_warnings` is unsafe among tasks."""
    if not isinstance(warnings.showwarning, _ShowWarning):
        warnings.showwarning = _ShowWarning()
    token = _is_in_sdk.set(True)
    try:
        yield
    finally:
        _is_in_sdk.reset(token)


class _ShowWarning:
    def __init__(self) -> None:
        self._show = warnings.showwarning

    def __call__(self, message: Warning | str, *details: Any, **options: Any) -> None:
        if _is_in_sdk.get():
            log.debug("%s", message)
        else:
            self._show(message, *details, **options)
