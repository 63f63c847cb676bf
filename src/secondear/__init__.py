"""Evaluate voice and chat agents, and learn when the automatic judge can be trusted.

The names here are the public API. They load on first use, which keeps `--help` instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from secondear.analysis.cohorts.findings import CohortsResult
    from secondear.analysis.sensitivity import SensitivityResult
    from secondear.analysis.validation.findings import ValidationResult
    from secondear.formats.tables import TableOptions
    from secondear.records.errors import InputError
    from secondear.records.estimate import Estimate
    from secondear.report.write import write_report
    from secondear.workflows.audit import audit
    from secondear.workflows.calibrate import calibrate
    from secondear.workflows.calling import CallOptions, example_agent
    from secondear.workflows.challenge import run_challenge
    from secondear.workflows.challenge_planning import plan_challenge
    from secondear.workflows.challenge_sets import export_challenge
    from secondear.workflows.cohorts import cohorts, saved_cohorts
    from secondear.workflows.demo import demo, demo_files, remove_demo
    from secondear.workflows.distill import distill
    from secondear.workflows.domains import check_domain, copy_domain, draft_scenarios
    from secondear.workflows.estimate import estimate
    from secondear.workflows.export import export
    from secondear.workflows.forget import forget
    from secondear.workflows.gate import approvals, approve, gate
    from secondear.workflows.import_data import import_data
    from secondear.workflows.inject import inject
    from secondear.workflows.label_studio import export_round, import_round
    from secondear.workflows.labels import export_labels, label_by_panel
    from secondear.workflows.live.status import (
        alert_round,
        alert_scenarios,
        close_alert,
        monitor,
        retry_parked,
    )
    from secondear.workflows.live.worker import worker
    from secondear.workflows.move import move
    from secondear.workflows.recheck import recheck
    from secondear.workflows.revalidate import revalidate
    from secondear.workflows.review import review
    from secondear.workflows.rounds import add_rater, close_round, create_round, rounds
    from secondear.workflows.rubric import rubric
    from secondear.workflows.run import run
    from secondear.workflows.run_result import RunResult
    from secondear.workflows.sensitivity import sensitivity
    from secondear.workflows.settling import close_review, settle
    from secondear.workflows.simulate import simulate
    from secondear.workflows.tokens import create_token, revoke_token, tokens
    from secondear.workflows.validate import validate

__all__ = [
    "CallOptions",
    "CohortsResult",
    "Estimate",
    "InputError",
    "RunResult",
    "SensitivityResult",
    "TableOptions",
    "ValidationResult",
    "add_rater",
    "alert_round",
    "alert_scenarios",
    "approvals",
    "approve",
    "audit",
    "calibrate",
    "check_domain",
    "close_alert",
    "close_review",
    "close_round",
    "cohorts",
    "copy_domain",
    "create_round",
    "create_token",
    "demo",
    "demo_files",
    "distill",
    "draft_scenarios",
    "estimate",
    "example_agent",
    "export",
    "export_challenge",
    "export_labels",
    "export_round",
    "forget",
    "gate",
    "import_data",
    "import_round",
    "inject",
    "label_by_panel",
    "monitor",
    "move",
    "plan_challenge",
    "recheck",
    "remove_demo",
    "retry_parked",
    "revalidate",
    "review",
    "revoke_token",
    "rounds",
    "rubric",
    "run",
    "run_challenge",
    "saved_cohorts",
    "sensitivity",
    "settle",
    "simulate",
    "tokens",
    "validate",
    "worker",
    "write_report",
]

_MODULES = {
    "CallOptions": "workflows.calling",
    "CohortsResult": "analysis.cohorts.findings",
    "Estimate": "records.estimate",
    "InputError": "records.errors",
    "RunResult": "workflows.run_result",
    "SensitivityResult": "analysis.sensitivity",
    "TableOptions": "formats.tables",
    "ValidationResult": "analysis.validation.findings",
    "add_rater": "workflows.rounds",
    "alert_round": "workflows.live.status",
    "alert_scenarios": "workflows.live.status",
    "approvals": "workflows.gate",
    "approve": "workflows.gate",
    "audit": "workflows.audit",
    "calibrate": "workflows.calibrate",
    "check_domain": "workflows.domains",
    "close_alert": "workflows.live.status",
    "close_review": "workflows.settling",
    "close_round": "workflows.rounds",
    "cohorts": "workflows.cohorts",
    "copy_domain": "workflows.domains",
    "create_round": "workflows.rounds",
    "create_token": "workflows.tokens",
    "demo": "workflows.demo",
    "demo_files": "workflows.demo",
    "distill": "workflows.distill",
    "draft_scenarios": "workflows.domains",
    "estimate": "workflows.estimate",
    "example_agent": "workflows.calling",
    "export": "workflows.export",
    "export_challenge": "workflows.challenge_sets",
    "export_labels": "workflows.labels",
    "export_round": "workflows.label_studio",
    "forget": "workflows.forget",
    "gate": "workflows.gate",
    "import_data": "workflows.import_data",
    "import_round": "workflows.label_studio",
    "inject": "workflows.inject",
    "label_by_panel": "workflows.labels",
    "monitor": "workflows.live.status",
    "move": "workflows.move",
    "plan_challenge": "workflows.challenge_planning",
    "recheck": "workflows.recheck",
    "remove_demo": "workflows.demo",
    "retry_parked": "workflows.live.status",
    "revalidate": "workflows.revalidate",
    "review": "workflows.review",
    "revoke_token": "workflows.tokens",
    "rounds": "workflows.rounds",
    "rubric": "workflows.rubric",
    "run": "workflows.run",
    "run_challenge": "workflows.challenge",
    "saved_cohorts": "workflows.cohorts",
    "sensitivity": "workflows.sensitivity",
    "settle": "workflows.settling",
    "simulate": "workflows.simulate",
    "tokens": "workflows.tokens",
    "validate": "workflows.validate",
    "worker": "workflows.live.worker",
    "write_report": "report.write",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'secondear' has no attribute {name!r}")
    return getattr(import_module(f"secondear.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
