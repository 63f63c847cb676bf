"""Moving a workspace's database between SQLite and PostgreSQL."""

from contextlib import closing
from dataclasses import dataclass

from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, Progress, quietly
from secondear.records.result import Result
from secondear.store import copying
from secondear.store.database import Database
from secondear.workspace.workspace import PathLike, Workspace


@dataclass(frozen=True, kw_only=True)
class MoveResult(Result):
    source: str
    target: str
    rows: dict[str, int]  # by table


def move(to: str, *, workspace: PathLike | None = None, on_progress: OnProgress = quietly) -> MoveResult:
    """Copies the database into an empty one: a PostgreSQL URL, or "sqlite" for the workspace's own file.

    All of it arrives or none, and the source stays as it is.
    """
    space = Workspace(workspace)
    space.require_database()
    source = space.database
    with closing(Database(space.database_file if to == "sqlite" else to)) as target:
        if target.name == source.name:
            raise InputError(f"The workspace is in {target.name} already")
        with source.reading() as old, target.writing() as new:
            if any(copying.row_counts(new).values()):
                fix = "Rename or delete that file" if to == "sqlite" else "Make an empty database"
                raise InputError(f"{target.name} already holds a workspace. {fix}, and run this again.")
            rows = copying.row_counts(old)
            done = 0

            def advance(count: int) -> None:
                nonlocal done
                done += count
                on_progress(Progress("Copying", done, sum(rows.values())))

            copying.copy(old, new, advance)
    return MoveResult(source=source.name, target=target.name, rows=rows)
