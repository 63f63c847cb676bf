"""Each analysis, from the same template as its HTML file. Looking at a page never stores anything."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request, Response

import secondear
from secondear.features.judges.plain import for_app, in_app
from secondear.features.run.run import stored_results
from secondear.records.errors import InputError
from secondear.render.reports import page_of
from secondear.web.replies import Selected, Space, app_page, as_page

router = APIRouter()


def _show(request: Request, title: str, analyse: Callable[[], Any], splits: bool = True) -> Response:
    try:
        page = page_of(analyse())
    except InputError as error:
        return app_page(request, "problem.html", title=title, message=str(error), filters=True, splits=splits)
    return as_page(request, replace(page, context={**page.context, "filters": True, "splits": splits}))


def _show_judges(request: Request, title: str, analyse: Callable[[], Any], splits: bool = True) -> Response:
    def reworded() -> Any:
        try:
            return for_app(analyse())
        except InputError as error:
            raise InputError(in_app(str(error))) from error

    return _show(request, title, reworded, splits)


def _names(by: str) -> list[str]:
    return [name.strip() for name in by.split(",") if name.strip()]


@router.get("/report")
def report(request: Request, space: Space, selected: Selected, by: str = "") -> Response:
    return _show(request, "Report", lambda: stored_results(space, selected, _names(by)))


@router.get("/validation")
def validation(request: Request, space: Space, selected: Selected, by: str = "") -> Response:
    return _show_judges(
        request,
        "Validation",
        lambda: secondear.validate(by=_names(by), store=False, workspace=space, **selected),
    )


@router.get("/estimate")
def estimate(request: Request, space: Space, selected: Selected, by: str = "") -> Response:
    return _show_judges(
        request, "Corrected averages", lambda: secondear.estimate(by=_names(by), workspace=space, **selected)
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
