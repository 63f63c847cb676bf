"""Self-contained HTML pages from templates."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from secondear.formats.drafts import drafted
from secondear.render import numbers, wording
from secondear.render.app_wording import in_app
from secondear.render.metrics import is_unremarkable, plain_metric

_TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class Page:
    template: str
    context: Mapping[str, Any]
    scripts: Sequence[str] = ()
    folders: tuple[Path, ...] = ()  # where its templates, scripts and styles lie, besides the common ones
    styles: Sequence[str] = ()

    def html(self) -> str:
        """Renders the page as a file, which may run its script and play its audio but can load nothing."""
        return self._render(
            "default-src 'none'; style-src 'unsafe-inline'; media-src blob:; script-src "
            f"{_hash(self._code())}"
        )

    def served(self) -> tuple[str, str]:
        """Returns the page and its content security policy, which also lets it talk to its own server."""
        html = self._render(None)
        policy = [
            "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'; "
            "connect-src 'self'",
            f"media-src 'self' blob:; img-src data:; script-src {_hash(self._code())}; style-src "
            f"{_hash(self._style())}",
        ]
        if ' style="' in html:  # charts place their marks with style attributes
            policy.append("style-src-attr 'unsafe-inline'")
        return html, "; ".join(policy)

    def _render(self, policy: str | None) -> str:
        """A file carries its `policy` inside. A served page has none, since the server sends it."""
        is_served = policy is None
        template = _environment(self.folders).get_template(self.template)
        return template.render(
            policy=policy,
            style=Markup(self._style()),
            script=Markup(self._code()),
            is_served=is_served,
            worded=in_app if is_served else str,  # for a template that is both a file and a page of the app
            **self.context,
        )

    def _code(self) -> str:
        if not self.scripts:
            return ""
        return "\n".join(_text(self.folders, name) for name in ("page.js", *self.scripts))

    def _style(self) -> str:
        return "".join(
            _text(self.folders, name) for name in ("page.css", "stages.css", "call.css", *self.styles)
        )

    def write(self, path: Path) -> Path:
        return write_text(path, self.html())


def templates_of(feature: str) -> Path:
    return Path(__file__).parents[1] / "features" / feature / "templates"


def write_text(path: Path, text: str) -> Path:
    with drafted(path) as draft:
        draft.write_text(text, "utf-8", newline="\n")
    return path


def embedded_json(value: Any) -> Markup:
    """Returns JSON that is safe inside a script element, whatever text it holds."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return Markup(text.replace("<", "\\u003c"))


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


@cache
def _text(folders: tuple[Path, ...], name: str) -> str:
    paths = (folder / name for folder in (*folders, _TEMPLATES))
    return next(path for path in paths if path.exists()).read_text("utf-8")


@cache
def _environment(folders: tuple[Path, ...]) -> Environment:
    environment = Environment(
        loader=FileSystemLoader([_TEMPLATES, *folders]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(wording=wording, numbers=numbers, in_app=in_app)
    environment.globals.update(plain_metric=plain_metric, is_unremarkable=is_unremarkable)
    return environment
