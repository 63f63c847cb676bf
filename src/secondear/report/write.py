"""A page for any result."""

from datetime import datetime
from pathlib import Path
from typing import Any

from secondear.analysis.audit.findings import AuditResult
from secondear.analysis.cohorts.findings import CohortsResult
from secondear.analysis.corrected import EstimateResult
from secondear.analysis.distilling import DistillResult
from secondear.analysis.robustness import ChallengeResult
from secondear.analysis.sensitivity import SensitivityResult
from secondear.analysis.validation.findings import ValidationResult
from secondear.records.errors import InputError
from secondear.records.gate import GateResult
from secondear.records.progress import OnProgress, quietly
from secondear.report.pages import Page
from secondear.report.run_page import run_page
from secondear.report.sensitivity_page import sensitivity_page
from secondear.workflows.run_result import RunResult
from secondear.workflows.workspace import PathLike

_TEMPLATES = {
    ValidationResult: "validation.html",
    EstimateResult: "estimate.html",
    AuditResult: "audit.html",
    GateResult: "gate.html",
    ChallengeResult: "challenge.html",
    DistillResult: "distill.html",
    CohortsResult: "cohorts.html",
}


def write_report(
    result: Any, out: PathLike | None = None, *, workers: int | None = None, on_progress: OnProgress = quietly
) -> Path:
    """Writes a result as one self-contained HTML file. Without `out`, a run's goes to its workspace."""
    if not out and isinstance(result, RunResult):
        out = result.workspace / "report.html"
    if not out:
        raise InputError("Name the page to write, as in --out validation.html")
    return page_of(result, workers, on_progress).write(Path(out))


def page_of(result: object, workers: int | None = None, on_progress: OnProgress = quietly) -> Page:
    if isinstance(result, RunResult):
        return run_page(result, workers, on_progress)
    if isinstance(result, SensitivityResult):
        return sensitivity_page(result)
    for kind, template in _TEMPLATES.items():
        if isinstance(result, kind):
            return Page(template, {"result": result, "made_at": datetime.now().astimezone()})
    raise TypeError(f"{type(result).__name__} has no page")
