"""Where an improved rubric is written."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from secondear.formats.rubric_editing import edited, rubric_text, write_rubric
from secondear.formats.rubric_file import BUILT_IN, rubric_path
from secondear.pipeline.tuned_on import sentence_hashes
from secondear.records.errors import InputError
from secondear.records.rubric import Rubric
from secondear.store import tunings
from secondear.workspace import PathLike, Workspace


@dataclass(frozen=True, kw_only=True)
class RubricOutput:
    old: Rubric
    source: Path
    source_text: str  # as it was when the search began
    out: Path | None

    @classmethod
    def of(cls, rubric: PathLike, out: PathLike | None, old: Rubric) -> Self:
        """Checks `out` before anything is spent."""
        source = rubric_path(os.fspath(rubric))
        path = None if out is None else _checked(Path(out).expanduser().absolute(), source, old)
        return cls(old=old, source=source, source_text=rubric_text(source), out=path)

    def write(self, space: Workspace, new: Rubric) -> Path:
        """Records what the rubric was tuned on, and then writes it. Returns the file."""
        text = edited(self.source_text, self.old, new)
        path = self.out or self._beside_the_source(text)
        new_sentences = sorted(sentence_hashes(new) - sentence_hashes(self.old))
        with space.database.writing() as db:
            tunings.add(db, tunings.Tuning(keys=list(new.tuned_on), sentences=new_sentences, file=str(path)))
        write_rubric(path, text)
        return path

    def _beside_the_source(self, text: str) -> Path:
        """Returns NAME.improved.toml, with a number if that would overwrite another rubric."""
        folder = Path.cwd() if self.source.parent == BUILT_IN else self.source.parent
        name = self.source.stem.partition(".improved")[0]
        path = folder / f"{name}.improved.toml"
        number = 1
        while path.exists() and path.read_bytes() != text.encode():
            number += 1
            path = folder / f"{name}.improved-{number}.toml"
        return path


def _checked(out: Path, source: Path, rubric: Rubric) -> Path:
    if out.is_dir():
        raise InputError(f"{out} is a folder; give --out the name of a file")
    if out.resolve() == source.resolve():
        raise InputError("--out would overwrite the rubric that is being improved; give it a file of its own")
    if not all((out.parent / document).is_file() for document in rubric.documents):
        raise InputError(f"--out must be in {source.parent}, from where the rubric's documents are found")
    return out
