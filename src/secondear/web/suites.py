"""Suites' runs, task by task."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from secondear.features.suites import sentences
from secondear.features.suites.run_suite import suite_runs
from secondear.features.suites.stored_runs import find_run
from secondear.web.release_pages import PageNumber, feature_page
from secondear.web.replies import Space

router = APIRouter()
_RUNS_A_PAGE = 20


@router.get("/suites")
def runs_page(request: Request, space: Space, page: PageNumber = 1) -> Response:
    end = page * _RUNS_A_PAGE
    runs = suite_runs(limit=end + 1, workspace=space)
    shown = runs[end - _RUNS_A_PAGE : end]
    return feature_page(
        request, "suites", "suite_runs.html", runs=shown, page=page, has_more=len(runs) > end, views=sentences
    )


@router.get("/suites/{number}")
def run_page(request: Request, number: Annotated[int, Path(ge=1, lt=2**31)], space: Space) -> Response:
    run = find_run(space, number)
    return feature_page(request, "suites", "suite_run.html", run=run, views=sentences)
