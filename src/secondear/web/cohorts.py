"""Searching for cohorts, and saving them."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from secondear.features.cohorts import views
from secondear.features.cohorts.browsing import CohortSearch, delete_cohort
from secondear.features.cohorts.cohorts import cohorts, saved_cohorts
from secondear.pipeline.observations import SelectionOptions
from secondear.records.errors import InputError
from secondear.web.release_pages import PageNumber, feature_page, rows_page
from secondear.web.replies import Body, Selected, Space, as_json, comma_separated
from secondear.workspace.comparable import offered

router = APIRouter()


def _search(
    space: Space, selected: Selected, by: str = "", metric: str = "", baseline: str = ""
) -> CohortSearch:
    return CohortSearch(
        space=space,
        picking=SelectionOptions(
            where=selected["where"], since=selected["since"], until=selected["until"], workspace=space
        ),
        metrics=comma_separated(metric),
        by=comma_separated(by),
        baseline=baseline or None,
    )


Asked = Annotated[CohortSearch, Depends(_search)]


class Saving(Body):
    cohort: str
    name: str


@router.get("/cohorts")
def cohorts_page(request: Request, asked: Asked) -> Response:
    context: dict[str, Any] = {"saved": saved_cohorts(workspace=asked.space), **offered(asked.space)}
    try:
        context["result"] = cohorts(
            metric=asked.metrics, by=asked.by, baseline=asked.baseline, **asked.picking
        )
    except InputError as error:
        context["message"] = str(error)
    return feature_page(request, "cohorts", "cohort_search.html", views=views, **context)


@router.get("/cohorts/conversations")
def cohort_conversations(
    request: Request, asked: Asked, cohort: str, on: str, reference: bool = False, page: PageNumber = 1
) -> Response:
    title = f"Compared with {cohort}" if reference else cohort
    return rows_page(request, title, asked.rows(cohort, on, reference), page, "/cohorts")


@router.post("/api/cohorts")
def save(body: Saving, asked: Asked) -> Response:
    asked.save(body.cohort, body.name)
    return as_json({"name": body.name})


@router.delete("/api/cohorts/{name}")
def delete(name: str, space: Space) -> Response:
    delete_cohort(space, name)
    return as_json({"name": name})
