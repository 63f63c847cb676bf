"""A pool of worker processes that survives the death of one."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, Protocol, Self, TypeVar

import loky

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each worker has one core; a library's own threads would only compete with the other workers.
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
# Else glibc hands each call's arrays back to the kernel, which has to zero them again for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}


class Executor(Protocol):
    def map(
        self, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | Exception]]:
        """Each item with its result or its error, as they finish. Items are drawn only as needed."""


class ProcessExecutor:
    """Uses loky, whose workers do not import the user's script, so scripts need no `__main__` guard."""

    def __init__(self, workers: int | None = None, most_items: int | None = None) -> None:
        self._workers = min(workers or loky.cpu_count(), most_items or 1024)
        self._pool: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._stop(kill=error_type is not None)

    def map(
        self, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | Exception]]:
        running: dict[Future[Result], Item] = {}
        for item in items:
            running[self._submit(work, item)] = item
            yield from self._collect(work, running, block=len(running) >= 2 * self._workers)
        while running:
            yield from self._collect(work, running, block=True)

    def _collect(
        self, work: Callable[[Item], Result], running: dict[Future[Result], Item], block: bool
    ) -> Iterator[tuple[Item, Result | Exception]]:
        done, _ = wait(running, timeout=None if block else 0, return_when=FIRST_COMPLETED)
        if any(isinstance(future.exception(), BrokenExecutor) for future in done):
            done, _ = wait(running)
            self._stop(kill=True)
        for future in done:
            item = running.pop(future)
            if isinstance(future.exception(), BrokenExecutor):
                # Any of the running items could have killed the worker, so each gets a try alone.
                future = self._submit(work, item)
                if isinstance(future.exception(), BrokenExecutor):
                    self._stop(kill=True)
                    yield item, RuntimeError("the worker process crashed or ran out of memory")
                    continue
            error = future.exception()
            yield item, error if isinstance(error, Exception) else future.result()

    def _submit(self, work: Callable[[Item], Result], item: Item) -> Future[Result]:
        if self._pool is None:
            self._pool = loky.ProcessPoolExecutor(
                self._workers,
                initializer=_start_worker,
                initargs=(os.getpid(),),
                env=_ONE_THREAD | _KEEP_MEMORY,
            )
        future: Future[Result] = Future()
        try:
            future = self._pool.submit(work, item)
        except BrokenExecutor as error:
            future.set_exception(error)
        return future

    def _stop(self, kill: bool) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=kill)
            self._pool = None


def _start_worker(driver_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's to handle
    gc.set_threshold(50_000)  # at the default, scanning for cycles takes a fifth of the time
    threading.Thread(target=_exit_with, args=(driver_pid,), daemon=True).start()


def _exit_with(driver_pid: int) -> None:
    while os.name != "posix" or os.getppid() == driver_pid:
        time.sleep(1)
    os._exit(1)
