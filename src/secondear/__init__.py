"""Evaluate voice and chat agents, and learn when the automatic judge can be trusted.

The names here are the public API. They load on first use, which keeps `--help` instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from secondear.formats.tables import TableOptions
    from secondear.records.errors import InputError
    from secondear.records.estimate import Estimate
    from secondear.report.run_page import write_report
    from secondear.workflows.export import export
    from secondear.workflows.rubric import rubric
    from secondear.workflows.run import demo, run
    from secondear.workflows.run_result import RunResult

__all__ = [
    "Estimate",
    "InputError",
    "RunResult",
    "TableOptions",
    "demo",
    "export",
    "rubric",
    "run",
    "write_report",
]

_MODULES = {
    "Estimate": "records.estimate",
    "InputError": "records.errors",
    "RunResult": "workflows.run_result",
    "TableOptions": "formats.tables",
    "demo": "workflows.run",
    "export": "workflows.export",
    "rubric": "workflows.rubric",
    "run": "workflows.run",
    "write_report": "report.run_page",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'secondear' has no attribute {name!r}")
    return getattr(import_module(f"secondear.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
