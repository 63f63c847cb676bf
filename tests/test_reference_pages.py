"""The reference pages leave out no setting, environment variable or metric."""

import re
import tomllib
from pathlib import Path
from typing import get_args, get_origin

from pydantic import BaseModel

from secondear.records.settings import Settings
from secondear.render.metrics import _METRICS

ROOT = Path(__file__).parents[1]
SOURCE = "\n".join(file.read_text() for file in (ROOT / "src" / "secondear").rglob("*.py"))


def page(name):
    return (ROOT / "docs" / name).read_text()


def second_cells(text):
    """Each name in a table's first column, with the cell beside it."""
    rows = re.findall(r"^\| (`.*?) \|(.*?)\|", text, re.MULTILINE)
    return {name: cell.strip(" `") for names, cell in rows for name in re.findall(r"`(.*?)`", names)}


def defaults(section, prefix=""):
    for name, field in section.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        inner = [k for k in kinds if not get_origin(k) and isinstance(k, type) and issubclass(k, BaseModel)]
        if inner:
            key = "NAME." if get_origin(field.annotation) is dict else ""
            yield from defaults(inner[0], f"{prefix}{name}.{key}")
        else:
            default = None if field.is_required() else field.default
            yield prefix + name, list(default) if isinstance(default, tuple) else default


def test_every_setting_is_listed_with_its_default():
    cells = second_cells(page("settings.md").partition("## Environment variables")[0])
    listed = {name: tomllib.loads(f"x = {cell}")["x"] if cell else None for name, cell in cells.items()}
    assert listed == dict(defaults(Settings))


def test_every_environment_variable_is_listed():
    read = re.findall(r"""environ(?:\.\w+\(|\[)["']([A-Z_]+)["']""", SOURCE)
    named = re.findall(r'"(SECONDEAR_[A-Z_]+|[A-Z_]+_(?:API_KEY|BASE_URL|SECRET|TOKEN|SID))"', SOURCE)
    assert read and named
    assert {*read, *named} - set(re.findall(r"`(\w+)`", page("settings.md"))) == set()


def test_every_metric_is_listed():
    declared = re.findall(r'\bMetric\(\s*name="(\w+)"', SOURCE)
    assert declared
    assert {*declared, *_METRICS} - set(second_cells(page("metrics.md"))) == set()
