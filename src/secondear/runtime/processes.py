"""A pool of worker processes that survives the death of one."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any, Self

from secondear.runtime.executor import Executor, Item, Result

# Each worker has one core; a library's own threads would only compete with the other workers.
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
# Else glibc hands each call's arrays back to the kernel, which has to zero them again for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}

_IDLE_S = 20  # a worker that has had no work for this long exits
_BEFORE_QUEUES_CLOSE = 30  # an exit priority; multiprocessing closes its queues at 10


@dataclass(frozen=True)
class _SparePool:
    """A pool that is kept for the next job, since its workers take a second or two to start."""

    pool: Any
    inherited: object
    workers: int


_spares: list[_SparePool] = []


class ProcessExecutor(Executor):
    """Uses loky, whose workers do not import the user's script, so scripts need no `__main__` guard."""

    def __init__(self, workers: int | None = None, most_items: int | None = None) -> None:
        self._asked_workers = workers
        self._most_items = most_items or 1024
        self._workers = 0  # until it has a pool
        self._pool: Any = None
        self._inherited = (_environment(), list(sys.path))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._pool is not None and error_type is None:
            _spares.append(_SparePool(self._pool, self._inherited, self._workers))
            _stop_spares_at_exit(os.getpid())
            self._pool = None
        self._recover()

    @property
    def _capacity(self) -> int:
        return 2 * self._workers

    def _first_of(self, futures: Collection[Future[Result]]) -> Collection[Future[Result]]:
        return wait(futures, return_when=FIRST_COMPLETED).done

    def _was_killed(self, future: Future[Any]) -> bool:
        return isinstance(future.exception(), BrokenExecutor)

    def _recover(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None

    def _submit(self, work: Callable[[Item], Result], item: Item) -> Future[Result]:
        if self._pool is None:
            self._pool = self._start_pool()
        future: Future[Result] = Future()
        try:
            future = self._pool.submit(_in_folder, Path.cwd(), work, item)
        except BrokenExecutor as error:
            future.set_exception(error)
        return future

    def _start_pool(self) -> Any:
        import loky  # slow to import

        most_workers = self._asked_workers or loky.cpu_count()
        self._workers = min(most_workers, self._most_items)
        if spare := self._take_spare(most_workers):
            return spare
        return loky.ProcessPoolExecutor(
            self._workers,
            timeout=_IDLE_S,
            initializer=_start_worker,
            initargs=(os.getpid(),),
            env=_ONE_THREAD | _KEEP_MEMORY,
        )

    def _take_spare(self, most_workers: int) -> Any:
        """Returns a spare pool that suits this job, or None. Stops the unsuitable ones that it meets."""
        with suppress(IndexError):  # another thread may take the last one
            while spare := _spares.pop():
                has_right_size = self._workers <= spare.workers <= most_workers
                if has_right_size and spare.inherited == self._inherited:
                    self._workers = spare.workers
                    return spare.pool
                spare.pool.shutdown(kill_workers=True)
        return None


def _environment() -> dict[str, str]:
    """Returns the variables that a spare pool must have been started with, to be used again."""
    return dict(os.environ)


@cache  # once in each process
def _stop_spares_at_exit(pid: int) -> None:
    """A `multiprocessing` child waits for its own children at exit, which would take `_IDLE_S`."""
    Finalize(None, _stop_spares, exitpriority=_BEFORE_QUEUES_CLOSE)


def _stop_spares() -> None:
    while _spares:
        _spares.pop().pool.shutdown(kill_workers=True)


def _in_folder(folder: Path, work: Callable[[Item], Result], item: Item) -> Result:
    os.chdir(folder)
    return work(item)


def _start_worker(driver_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's to handle
    gc.set_threshold(50_000)  # at the default, scanning for cycles takes a fifth of the time
    threading.Thread(target=_exit_with, args=(driver_pid,), daemon=True).start()


def _exit_with(driver_pid: int) -> None:
    """Ends this worker once the process that started it has died."""
    while os.name != "posix" or os.getppid() == driver_pid:
        time.sleep(1)
    os._exit(1)
