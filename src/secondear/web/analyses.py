"""Each analysis, from the same template as its HTML file. Looking at a page never stores anything."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any

from fastapi import APIRouter, Request, Response

import secondear
from secondear.features.run.run import stored_results
from secondear.records.errors import InputError
from secondear.render.app_wording import in_app
from secondear.render.reports import page_of
from secondear.web.replies import Selected, Space, app_page, as_page, comma_separated

router = APIRouter()
_ADVICE_FIELDS = {
    "reason",
    "next_step",
    "warnings",
    "notes",
    "redo_when",
    "construct_reason",
    "ranking_reason",
}


def _show(request: Request, title: str, analyse: Callable[[], Any], splits: bool = True) -> Response:
    try:
        page = page_of(analyse())
    except InputError as error:
        return app_page(request, "problem.html", title=title, message=str(error), filters=True, splits=splits)
    return as_page(request, replace(page, context={**page.context, "filters": True, "splits": splits}))


def _show_judges(request: Request, title: str, analyse: Callable[[], Any], splits: bool = True) -> Response:
    return _show(request, title, lambda: _with_reworded_advice(analyse()), splits)


def _with_reworded_advice(value: Any, is_advice: bool = False) -> Any:
    """Returns a copy of a result, in which advice names buttons in place of commands."""
    if isinstance(value, str):
        return in_app(value) if is_advice else value
    if type(value) in (list, tuple):
        return type(value)(_with_reworded_advice(item, is_advice) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        parts = {
            field.name: _with_reworded_advice(getattr(value, field.name), field.name in _ADVICE_FIELDS)
            for field in fields(value)
            if field.init
        }
        return replace(value, **parts)
    return value


@router.get("/report")
def report(request: Request, space: Space, selected: Selected, by: str = "") -> Response:
    return _show(request, "Report", lambda: stored_results(space, selected, comma_separated(by)))


@router.get("/validation")
def validation(request: Request, space: Space, selected: Selected, by: str = "") -> Response:
    return _show_judges(
        request,
        "Validation",
        lambda: secondear.validate(by=comma_separated(by), store=False, workspace=space, **selected),
    )


@router.get("/estimate")
def estimate(request: Request, space: Space, selected: Selected, by: str = "") -> Response:
    return _show_judges(
        request,
        "Corrected averages",
        lambda: secondear.estimate(by=comma_separated(by), workspace=space, **selected),
    )


@router.get("/sensitivity")
def sensitivity(request: Request, space: Space, selected: Selected) -> Response:
    return _show_judges(
        request,
        "Planted defects",
        lambda: secondear.sensitivity(store=False, workspace=space, **selected),
        splits=False,
    )


@router.get("/audit")
def audit(request: Request, space: Space, selected: Selected) -> Response:
    return _show_judges(
        request, "Audit", lambda: secondear.audit(store=False, workspace=space, **selected), splits=False
    )
