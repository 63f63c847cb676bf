"""A page for any result that names its own view."""

from dataclasses import replace
from datetime import datetime
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.view import View
from secondear.render.pages import Page, templates_of


def write_report(
    result: Any,
    out: str | PathLike[str] | None = None,
    *,
    workers: int | None = None,
    on_progress: OnProgress = quietly,
) -> Path:
    """Writes a result as one self-contained HTML file. Without `out`, a run's goes to its workspace."""
    path = out or getattr(result, "usual_report", None)
    if not path:
        raise InputError("Name the page to write, as in --out validation.html")
    return page_of(result, workers, on_progress).write(Path(path))


def page_of(result: object, workers: int | None = None, on_progress: OnProgress = quietly) -> Page:
    view: View | None = getattr(result, "VIEW", None)
    if view is None:
        raise TypeError(f"{type(result).__name__} has no page")
    views = import_module(f"secondear.features.{view.feature}.{view.module}")
    page = (
        views.build_page(result, workers, on_progress) if view.template is None else Page(view.template, {})
    )
    context = {"result": result, "views": views, "made_at": datetime.now().astimezone(), **page.context}
    return replace(page, context=context, folders=(templates_of(view.feature),))
