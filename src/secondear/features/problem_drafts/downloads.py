"""Drafts for a browser, which leave no file behind."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from secondear.features.problem_drafts.drafts import DraftCheck, draft_check, draft_problem_tasks
from secondear.workspace import Workspace


def unsaved_check(space: Workspace, id: str, question: bool) -> DraftCheck:
    with TemporaryDirectory() as folder:
        return draft_check(id, question=question, out=Path(folder, "draft.toml"), workspace=space)


def zipped_tasks(space: Workspace, id: str) -> bytes:
    content = BytesIO()
    with TemporaryDirectory() as folder, ZipFile(content, "w") as archive:
        for file in draft_problem_tasks(id, out=folder, workspace=space):
            archive.write(file, file.name)
    return content.getvalue()
