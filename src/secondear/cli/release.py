"""`secondear audit`, `gate`, `approve` and `approvals`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

import secondear
from secondear.cli import options
from secondear.cli.output import finish

_EXIT_HOLD = 1
_EXIT_INCONCLUSIVE = 3
_ARM = "An agent, KEY=VALUE, or dates as FROM..TO."


@options.including(selection=options.selection, table_options=options.table_options)
def audit(
    selection: dict[str, Any],
    table_options: Any,
    sources: options.Runs = None,
    signal: Annotated[
        list[str] | None,
        Option(metavar="METRIC", help="Default: every judge, rating and the completion bit."),
    ] = None,
    satisfied_at: Annotated[float | None, Option(metavar="X", help="Default: as 5 is on 1 to 7.")] = None,
    scale: Annotated[
        str | None, Option(metavar="LOW-HIGH", help="Of the signals. Default: inferred.")
    ] = None,
    judge_family: Annotated[
        list[str] | None, Option(metavar="[SIGNAL=]FAMILY", help="For self-preference. Default: by its name.")
    ] = None,
    seed: options.Seed = 0,
    out: options.Page = None,
    as_json: options.Json = False,
) -> None:
    """Does the judge's choice of agent match real task success?"""
    from secondear.features.audit.views import audit_summary

    result = secondear.audit(
        *(sources or []),
        signal=signal or (),
        satisfied_at=satisfied_at,
        scale=scale,
        judge_family=judge_family or (),
        seed=seed,
        table_options=table_options,
        **selection,
    )
    finish(result, audit_summary(result), as_json, out)


@options.including(selection=options.selection, table_options=options.table_options)
def gate(
    selection: dict[str, Any],
    table_options: Any,
    sources: options.Runs = None,
    baseline: Annotated[str | None, Option(metavar="AGENT", help=_ARM)] = None,
    candidate: Annotated[str | None, Option(metavar="AGENT", help=_ARM)] = None,
    metric: Annotated[
        list[str] | None,
        Option("--metric", metavar="METRIC", help="Default: the settings' rules, else the reward."),
    ] = None,
    margin: Annotated[
        float | None, Option(metavar="X", help="The loss that is tolerated. Default for rates: 0.05.")
    ] = None,
    better: Annotated[Literal["higher", "lower"] | None, Option(help="Default: by the metric.")] = None,
    adjust_for: Annotated[
        list[str] | None, Option(metavar="ATTRIBUTE", help='Hold its mix fixed; or "none". Repeatable.')
    ] = None,
    corrected_by: Annotated[
        str | None,
        Option(metavar="RATED", help='Correct the judged --metric by random ratings: a column, or "people".'),
    ] = None,
    require_approval: Annotated[
        str | None, Option(metavar="ID", help="Pass only if this evidence is signed, for the same selection.")
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE.xml", help="Also write JUnit XML.")] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE.md", help="Also write Markdown.")] = None,
    seed: options.Seed = 0,
    out: options.Page = None,
    as_json: options.Json = False,
) -> None:
    """Compare a candidate with a baseline. Exit 0 is ship, 1 hold, 3 inconclusive."""
    from secondear.features.gate import views
    from secondear.render.pages import write_text

    result = secondear.gate(
        *(sources or []),
        baseline=baseline,
        candidate=candidate,
        metric=metric or (),
        margin=margin,
        better=better,
        adjust_for=adjust_for or None,
        corrected_by=corrected_by,
        require_approval=require_approval,
        seed=seed,
        table_options=table_options,
        **selection,
    )
    if junit:
        write_text(junit, views.junit(result))
    if markdown:
        write_text(markdown, views.markdown(result))
    finish(result, views.gate_summary(result), as_json, out)
    if not result.passed:
        raise Exit(_EXIT_INCONCLUSIVE if result.decision == "inconclusive" else _EXIT_HOLD)


def approve(
    id: Annotated[str, Argument(help="The evidence, as the gate printed it.")],
    by: Annotated[str | None, Option(metavar="NAME", help="Default: your login name.")] = None,
    reason: Annotated[str, Option(help="Needed to override.")] = "",
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Sign a gate's evidence."""
    from secondear.features.gate.views import gate_summary

    result = secondear.approve(id, by=by, reason=reason, workspace=workspace)
    finish(result, gate_summary(result), as_json)


def approvals(
    head: Annotated[
        str | None, Option(metavar="HASH", help="An earlier head, which must still be there.")
    ] = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Verify and list the record of gates and approvals."""
    from secondear.features.gate.views import record_summary

    record = secondear.approvals(head=head, workspace=workspace)
    finish(record, record_summary(record), as_json)
