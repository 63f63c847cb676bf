"""`doctor`: every check in turn. It changes nothing, and connects only to the workspace's database."""

from importlib.metadata import version

from secondear.features.doctor import keys, models, storage
from secondear.features.doctor.findings import Checkup, DoctorResult
from secondear.records.errors import InputError
from secondear.workspace import PathLike, Workspace


def doctor(*, workspace: PathLike | None = None) -> DoctorResult:
    """Checks the workspace, the models and the keys. A key is looked for, but never tried or shown."""
    try:
        space = Workspace(workspace)
    except InputError as error:
        unchecked = "The workspace and the models are checked once that is mended."
        checks = [Checkup("settings", "problem", f"{str(error).rstrip('.')}. {unchecked}")]
        checks += [storage.sqlite_version(is_used=True), *keys.checks(None)]
    else:
        checks = [
            *storage.checks(space),
            *models.checks(space),
            *keys.checks(space.settings.monitor.judge),
        ]
    is_ok = all(check.status != "problem" for check in checks)
    return DoctorResult(ok=is_ok, version=version("secondear"), checks=checks)
