"""Writing a file so that it appears whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from secondear.records.errors import StoreUnavailable


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Yields a path in a new hidden folder. The file written there replaces `path` if no error occurs."""
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):  # such as /dev/stdout
            yield path
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent, prefix=".") as folder:
            draft = Path(folder, "draft")
            yield draft
            draft.replace(path)
    except OSError as error:
        raise StoreUnavailable(
            f"{path} cannot be written: {error.strerror}; mend that, or choose another place"
        ) from error
