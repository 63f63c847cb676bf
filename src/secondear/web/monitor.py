"""The dashboard of live traffic, and Prometheus' view of it."""

from itertools import groupby

from fastapi import APIRouter, Request, Response

from secondear.features.monitor import status, views
from secondear.render import numbers
from secondear.web.replies import Space, app_page, as_json
from secondear.web.rounds import announced

router = APIRouter()


@router.get("/monitor")
def dashboard(request: Request, space: Space) -> Response:
    live = status.monitor(workspace=space)
    ordered = sorted(live.trends, key=lambda trend: (trend.cohort or "", not trend.alarmed))
    by_cohort = [
        (cohort, list(trends)) for cohort, trends in groupby(ordered, key=lambda trend: trend.cohort)
    ]
    return app_page(
        request,
        "monitor.html",
        "refresh.js",
        live=live,
        by_cohort=by_cohort,
        words=views,
        zone=space.settings.zone,
    )


@router.get("/api/monitor")
def as_document(space: Space) -> Response:
    return as_json(status.monitor(workspace=space))


@router.get("/metrics")
def metrics(space: Space) -> Response:
    return Response(views.prometheus(status.monitor(workspace=space)), media_type="text/plain; version=0.0.4")


@router.post("/api/alerts/{id}/round")
def rate_examples(id: int, space: Space) -> Response:
    return announced(status.alert_round(id, workspace=space))


@router.post("/api/alerts/{id}/scenarios")
def draft_from_examples(id: int, space: Space) -> Response:
    files = status.alert_scenarios(id, workspace=space)
    return as_json({"lines": [f"{numbers.counted(len(files), 'draft')} in {files[0].parent}"], "links": []})


@router.post("/api/alerts/{id}/close")
def close(id: int, space: Space) -> Response:
    status.close_alert(id, workspace=space)
    return as_json({})


@router.post("/api/queue/retry")
def retry(space: Space) -> Response:
    return as_json({"retried": status.retry_parked(workspace=space)})
