"""Self-contained HTML pages from templates."""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from secondear.records.errors import InputError
from secondear.report import rating_wording, wording

_TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class Page:
    template: str
    context: Mapping[str, Any]
    script: str | None = None

    def html(self) -> str:
        """The page may run its own script and play its own audio, and can load nothing from anywhere."""
        code = (
            "\n".join((_TEMPLATES / name).read_text("utf-8") for name in ("page.js", self.script))
            if self.script
            else ""
        )
        digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
        policy = (
            f"default-src 'none'; style-src 'unsafe-inline'; media-src blob:; script-src 'sha256-{digest}'"
        )
        style = (_TEMPLATES / "page.css").read_text("utf-8")
        template = _environment().get_template(self.template)
        return template.render(policy=policy, style=Markup(style), script=Markup(code), **self.context)

    def write(self, path: Path) -> Path:
        html = self.html()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(html, "utf-8", newline="\n")
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}; choose another --out") from error
        return path


def embedded_json(value: Any) -> Markup:
    """Safe inside a script element, whatever text it holds."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return Markup(text.replace("<", "\\u003c"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(wording=wording, rating_wording=rating_wording)
    return environment
