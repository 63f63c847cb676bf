"""Numbered locks beside an SQLite file: each is the system's lock on one byte of an empty file."""

import os
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path

from secondear.records.errors import StoreUnavailable

if sys.platform == "win32":
    import msvcrt

    def _set_lock(descriptor: int, byte: int, is_locked: bool) -> None:
        os.lseek(descriptor, byte, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if is_locked else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _set_lock(descriptor: int, byte: int, is_locked: bool) -> None:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if is_locked else fcntl.LOCK_UN, 1, byte)


@dataclass
class _OpenFile:
    descriptor: int
    users: int = 0
    held: set[int] = field(default_factory=set)


# The system does not tell a process's threads apart, and drops all its locks on a file when any descriptor
# of that file is closed. So the threads share one descriptor, and a note of what they hold.
_open_files: dict[Path, _OpenFile] = {}
_guard = threading.Lock()


class LockFile:
    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        with _guard:
            if self._path not in _open_files:
                try:
                    _open_files[self._path] = _OpenFile(os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666))
                except OSError as error:
                    raise StoreUnavailable(
                        f"{path}: {error.strerror}. Check the disk and the permissions."
                    ) from error
            self._file = _open_files[self._path]
            self._file.users += 1

    def try_lock(self, number: int) -> bool:
        with _guard:
            if number in self._file.held:
                return False
            try:
                _set_lock(self._file.descriptor, number, is_locked=True)
            except (BlockingIOError, PermissionError):  # systems differ in how they say that it is taken
                return False
            self._file.held.add(number)
            return True

    def unlock(self, number: int) -> None:
        with _guard:
            self._file.held.remove(number)
            _set_lock(self._file.descriptor, number, is_locked=False)

    def close(self) -> None:
        with _guard:
            self._file.users -= 1
            if not self._file.users:
                os.close(_open_files.pop(self._path).descriptor)
