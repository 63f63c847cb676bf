"""A small judge on disk: JSON and plain arrays, so that loading one runs no code."""

import os
import shutil
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile

from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.json_form import JsonForm
from secondear.records.labels import CASCADE, SMALL, Distilled
from secondear.records.uri import content_hash
from secondear.scorers.small import tuned
from secondear.scorers.small.judge import Predictor, SmallJudge
from secondear.scorers.small.linear import Linear, embedder_named

DESCRIPTION = "judge.json"
FORMAT_WITH_MEASURES = 2  # so that a release which would ignore the measures refuses the judge


_RECORD = JsonForm(Distilled)


def find(name: str, judges_folder: Path) -> Path | None:
    """Returns the workspace's judge of this name, or any judge's folder."""
    for folder in (judges_folder / name, Path(name).absolute()):
        if os.path.isfile(folder / DESCRIPTION):  # noqa: PTH113 - unlike Path.is_file, it never raises
            return folder
    return None


def folder_of(judge: str, judges_folder: Path) -> Path:
    """Returns the folder that a `--judge` names. Raises InputError if there is none."""
    if folder := find(judge.removeprefix(SMALL).removeprefix(CASCADE), judges_folder):
        return folder
    known = sorted(file.parent.name for file in judges_folder.glob(f"*/{DESCRIPTION}"))
    advice = f"use one of {', '.join(known)}" if known else 'train one with "secondear distill"'
    raise InputError(f'--judge "{judge}": there is no such small judge in {judges_folder}; {advice}')


def save(folder: Path, distilled: Distilled, predictor: Predictor) -> None:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, prefix=".") as work:
            draft = Path(work, "new")
            draft.mkdir()
            predictor.save(draft)
            (draft / DESCRIPTION).write_bytes(_RECORD.write(distilled, indent=1).encode())
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}; check the disk") from error


def load(folder: Path) -> SmallJudge:
    predictor: Predictor
    try:
        distilled = _RECORD.read((folder / DESCRIPTION).read_bytes())
        if distilled.format > FORMAT_WITH_MEASURES:
            raise InputError(f"{folder} was written by a newer secondear; upgrade to use it")
        if distilled.features == "lora":
            tuned.require_libraries()
            predictor = tuned.Tuned(
                base_model=str(distilled.base_model), adapter=folder / tuned.ADAPTER, target=distilled.target
            )
            content: object = content_hash(str(predictor.weights))
        else:
            predictor = Linear.load(folder, distilled.base_model)
            content = [predictor.on_grams.tolist(), predictor.on_embeddings.tolist(), predictor.bias]
            if distilled.base_model:
                embedder_named(distilled.base_model)
    except (OSError, ValueError, KeyError, EOFError, BadZipFile, zlib.error) as error:
        why = str(error).partition("\n")[0] or type(error).__name__
        raise InputError(
            f'{folder} is no small judge ({why}); make it again with "secondear distill"'
        ) from error
    described = _RECORD.write(distilled, exclude_defaults=True, exclude={"teacher"})
    return SmallJudge(
        name=folder.name,
        distilled=distilled,
        predictor=predictor,
        content_hash=fingerprint(described, content),
    )
