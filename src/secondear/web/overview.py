"""The first page."""

from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from secondear.features.overview import charts
from secondear.features.overview.attention import attention
from secondear.render.pages import Page
from secondear.web.replies import Space, as_page

router = APIRouter()
_OF_THE_LIST = {"q", "where", "since", "until", "sort", "offset", "limit"}


def _list_link(conditions: list[str], **others: Any) -> str:
    return f"/conversations?{urlencode({'where': conditions, **others}, doseq=True)}".rstrip("?")


@router.get("/")
def overview_page(request: Request, space: Space) -> Response:
    if _OF_THE_LIST & request.query_params.keys():  # the list used to be here
        return RedirectResponse(f"/conversations?{request.url.query}")
    tallies, is_updating = request.app.state.tallies.get(space)
    context = {
        "tallies": tallies,
        "is_updating": is_updating,
        "needs": attention(space, tallies),
        "charts": charts.by_day(tallies.days),
        "list_link": _list_link,
        "zone": space.settings.zone,
    }
    return as_page(request, Page("overview.html", context, ("refresh.js",), styles=["overview.css"]))
