"""Reading TOML files into checked types."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from secondear.formats.tables import decode_text
from secondear.records.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


def read_toml(path: Path, model: type[Model]) -> Model:
    try:
        return model.model_validate(tomllib.loads(decode_text(path.read_bytes(), str(path))))
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        problem = (
            "is not a known key; check its spelling" if first["type"] == "extra_forbidden" else first["msg"]
        )
        raise InputError(f"{path}{place and ', '}{place}: {problem.removeprefix('Value error, ')}") from None
