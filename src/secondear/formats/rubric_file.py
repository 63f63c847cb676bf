"""Finding a rubric by name or path."""

from pathlib import Path

from secondear.formats.toml_file import read_toml
from secondear.records.errors import InputError
from secondear.records.rubric import Rubric

BUILT_IN = Path(__file__).parents[1] / "rubrics"


def rubric_path(name: str) -> Path:
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    if name.replace("-", "_") in built_in:
        name = name.replace("-", "_")
    if name not in built_in and not Path(name).is_file():
        raise InputError(f'--rubric "{name}" is no file; give a TOML file, or one of {", ".join(built_in)}')
    return built_in[name] if name in built_in else Path(name).absolute()


def read_rubric(name: str) -> Rubric:
    return read_toml(rubric_path(name), Rubric)
