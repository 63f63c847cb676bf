"""What the pages on gates, cohorts, problems and suites share."""

import re
from typing import Annotated, Any
from urllib.parse import urlencode

import polars as pl
from fastapi import Query, Request, Response

from secondear.render.pages import Page, templates_of
from secondear.web.replies import as_page

PAGE_SIZE = 50
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]
_ADVICE = re.compile(r"(If the agent does not cause that, add --|--topic-model ).*")
_COMMAND = re.compile(r'[;.] [^;.]*"secondear [^"]*"[^.]*')


def feature_page(request: Request, feature: str, template: str, *scripts: str, **context: Any) -> Response:
    def address(path: str, **changes: Any) -> str:
        """Returns a path with this page's query, changed as given."""
        kept = [(name, value) for name, value in request.query_params.multi_items() if name not in changes]
        return f"{path}?{urlencode([*kept, *changes.items()])}"

    context |= {"address": address, "without_flags": without_flags, "page_size": PAGE_SIZE}
    return as_page(
        request, Page(template, context, (*scripts, "forms.js", "releases.js"), (templates_of(feature),))
    )


def rows_page(request: Request, title: str, rows: pl.DataFrame, page: int, back: str) -> Response:
    shown = rows.slice((page - 1) * PAGE_SIZE, PAGE_SIZE).to_dicts()
    return feature_page(
        request, "gate", "counted_rows.html", title=title, rows=shown, total=rows.height, page=page, back=back
    )


def without_flags(message: object) -> str:
    """Rewords a message that was written for the terminal. A form's fields are named as the flags are."""
    words = _COMMAND.sub("", _ADVICE.sub("", str(message)))
    return re.sub(r"(?<![\w-])--([a-z][a-z-]+)", lambda flag: flag[1].replace("-", " "), words).strip()
