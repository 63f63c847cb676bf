"""Rubrics, as forms change them. One from outside the workspace is copied into it when it is first edited."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError

from secondear.features.judges.files import text_of, text_without, unchanged, update, version_of
from secondear.formats.rubric_editing import write_rubric
from secondear.formats.rubric_file import read_rubric
from secondear.records.errors import InputError, NotFound
from secondear.records.rubric import Rubric
from secondear.workspace import Workspace
from secondear.workspace.rubric import offered_rubrics


def find_rubric(space: Workspace, name: str) -> tuple[Path, Rubric]:
    """Looks the name up among those on offer, so that it is never taken for a path."""
    if not (offered := offered_rubrics(space).get(name)):
        raise NotFound(f'There is no rubric "{name}". Choose one on the Judges page.')
    path, rubric = offered
    return Path(path), rubric


def is_own(space: Workspace, path: Path) -> bool:
    return path.parent == space.folder / "rubrics"


def anchors_of(lines: str) -> dict[str, str]:
    pairs = [line.partition(":") for line in lines.splitlines() if line.strip()]
    anchors = {answer.strip(): meaning.strip() for answer, _, meaning in pairs}
    if len(anchors) < len(pairs) or not all(anchors.values()):
        raise InputError('Give each answer once, on a line of its own, as in "pass: The agent apologised."')
    return anchors


def create_rubric(space: Workspace, name: str, sees: Sequence[str], question: Mapping[str, Any]) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        raise InputError("Name the rubric with small letters, digits and _, such as refund_calls.")
    path = space.folder / "rubrics" / f"{name}.toml"
    is_taken = name == "rules" or name in offered_rubrics(space)
    dimension = _filled_in(question)
    with space.database.writing():
        if is_taken or path.exists():
            raise InputError(
                f'The name "{name}" is taken. Choose another, or add the question to that rubric.'
            )
        _write(path, tomlkit.dumps({"name": name, "sees": list(sees), "dimensions": [dimension]}))


def save_question(
    space: Workspace, name: str, version: str, question: Mapping[str, Any], was: str | None
) -> None:
    path, rubric = find_rubric(space, name)
    with unchanged(space, path, version) as document:
        if was:
            update(document["dimensions"][_index(rubric, was)], question)
        else:
            document["dimensions"].append(_filled_in(question))
        _write(_target(space, path, rubric), tomlkit.dumps(document))


def delete_question(space: Workspace, name: str, version: str, question: str) -> None:
    path, rubric = find_rubric(space, name)
    with unchanged(space, path, version) as document:
        if len(rubric.dimensions) == 1:
            raise InputError("This is the rubric's only question. Delete the rubric instead.")
        _write(_target(space, path, rubric), text_without(document, "dimensions", _index(rubric, question)))


def delete_rubric(space: Workspace, name: str, version: str) -> None:
    path, _ = find_rubric(space, name)
    if not is_own(space, path):
        raise InputError("Only a rubric that is saved in this workspace can be deleted.")
    with unchanged(space, path, version):
        path.unlink()


def proposal_path(space: Workspace, path: Path) -> Path:
    """Named after the text that was improved, so that it is not offered once that has been edited."""
    return space.folder / "rubrics" / f"{path.stem}.{version_of(path)}.proposed"


def proposal(space: Workspace, path: Path) -> Rubric | None:
    proposed = proposal_path(space, path)
    return read_rubric(str(proposed)) if proposed.is_file() else None


def adopt(space: Workspace, name: str, version: str) -> None:
    path, rubric = find_rubric(space, name)
    with unchanged(space, path, version):
        proposed = proposal_path(space, path)
        if not proposed.is_file():
            raise NotFound("There is no improved rubric to adopt. Improve the judge first.")
        _write(_target(space, path, rubric), text_of(proposed))
        proposed.unlink()


def _filled_in(question: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in question.items() if value is not None}


def _index(rubric: Rubric, question: str) -> int:
    names = [dimension.name for dimension in rubric.dimensions]
    if question not in names:
        raise NotFound(f'There is no question "{question}". Reload the page.')
    return names.index(question)


def _target(space: Workspace, path: Path, rubric: Rubric) -> Path:
    if is_own(space, path):
        return path
    target = space.folder / "rubrics" / f"{rubric.name}.toml"
    if rubric.documents or target.exists() or rubric.name == "rules":
        raise InputError("This rubric cannot be copied into the workspace. Edit its own file instead.")
    return target


def _write(path: Path, text: str) -> None:
    try:
        Rubric.model_validate(tomlkit.parse(text).unwrap())
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "string_pattern_mismatch":
            raise InputError("Name the question with small letters, digits and _, such as apology.") from None
        raise InputError(first["msg"].removeprefix("Value error, ")) from None
    write_rubric(path, text)
