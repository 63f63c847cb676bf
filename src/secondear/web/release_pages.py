"""What the pages on gates, cohorts, problems, suites and review share."""

from functools import partial
from typing import Annotated, Any
from urllib.parse import urlencode

import polars as pl
from fastapi import Query, Request, Response

from secondear.render.pages import Page, templates_of
from secondear.web.replies import as_page

PAGE_SIZE = 50
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


def address(request: Request, path: str, **changes: Any) -> str:
    """Returns a path with this request's query, changed as given."""
    kept = [(name, value) for name, value in request.query_params.multi_items() if name not in changes]
    return f"{path}?{urlencode([*kept, *changes.items()])}"


def feature_page(request: Request, feature: str, template: str, *scripts: str, **context: Any) -> Response:
    context |= {"address": partial(address, request), "page_size": PAGE_SIZE}
    return as_page(
        request, Page(template, context, (*scripts, "forms.js", "releases.js"), (templates_of(feature),))
    )


def rows_page(request: Request, title: str, rows: pl.DataFrame, page: int, back: str) -> Response:
    shown = rows.slice((page - 1) * PAGE_SIZE, PAGE_SIZE).to_dicts()
    return feature_page(
        request, "gate", "counted_rows.html", title=title, rows=shown, total=rows.height, page=page, back=back
    )
