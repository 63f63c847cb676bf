"""The workers of a Dask cluster. Dask itself gives a lost worker's items to the others."""

import hashlib
import logging
import pickle
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

from secondear.records.errors import InputError
from secondear.runtime.executor import Executor, Item, Result, submit_ahead

_CONNECT_S = 10
_WAIT_FOR_WORKERS_S = 300
_POLL_EVERY_S = 2
_HOW_TO_RESUME = "All that was finished is kept: run the same command to go on."

log = logging.getLogger(__name__)


class _VersionMismatch(Exception):
    """A worker runs another version of secondear than the driver."""


class ClusterExecutor(Executor):
    def __init__(self, address: str) -> None:
        if not address.strip():  # Dask would start a cluster of its own
            raise InputError("--cluster needs a scheduler's address, such as tcp://HOST:8786")
        self._address = address
        self._threads = 1
        self._polled_s = 0.0
        self._last_worker_s = time.monotonic()

    @property
    def _own_code(self) -> str:
        return _code_hash()

    def __enter__(self) -> Self:
        try:
            import distributed
        except ImportError as error:
            raise InputError("--cluster needs Dask: pip install 'secondear[cluster]'") from error
        dask: Any = distributed  # it is only partly typed
        self._killed = dask.KilledWorker
        # Dask would log tracebacks for the errors that are explained here.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client = dask.Client(self._address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(
                f"--cluster: no Dask scheduler answers at {self._address} ({error}). Start one with "
                '"dask scheduler", and give its address, such as tcp://HOST:8786.'
            ) from error
        self._pool = self._client.get_executor(pure=False)
        try:
            self._check_workers()
        except BaseException:
            self._client.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def in_order(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Works like the built-in `map`. A failed item is run again locally, to raise its usual error."""
        for item, future in submit_ahead(partial(self._submit, work), items, lambda: self._capacity):
            self._first_of([future])
            has_failed = self._was_killed(future) or future.exception()
            yield work(item) if has_failed else future.result()

    @property
    def _capacity(self) -> int:
        self._count_threads()
        return 3 * max(1, self._threads)

    def _submit(self, work: Callable[[Item], Result], item: Item) -> Future[Result]:
        if self._client.status != "running":
            raise self._scheduler_lost()
        # As bytes, or Dask would search every record for tasks of its own.
        future: Future[Result] = self._pool.submit(_run_task, self._own_code, pickle.dumps((work, item)))
        return future

    def _first_of(self, futures: Collection[Future[Result]]) -> Collection[Future[Result]]:
        while not (done := wait(futures, _POLL_EVERY_S, FIRST_COMPLETED).done):
            self._count_threads()
        return done

    def _was_killed(self, future: Future[Any]) -> bool:
        if future.cancelled():
            raise self._scheduler_lost()
        if isinstance(future.exception(), _VersionMismatch):
            raise self._version_error("A worker")
        return isinstance(future.exception(), self._killed)

    def _recover(self) -> None:
        """Does nothing, since Dask's nanny process restarts a dead worker."""

    def _check_workers(self) -> None:
        try:
            worker_hashes = self._client.run(_code_hash, on_error="return")
            hashes = {f"The worker {address}": theirs for address, theirs in worker_hashes.items()}
            hashes["The scheduler"] = self._client.run_on_scheduler(_code_hash)
        except (ImportError, AttributeError) as error:
            raise self._version_error("The scheduler") from error
        for name, theirs in hashes.items():
            if theirs != self._own_code:
                raise self._version_error(name)

    def _count_threads(self) -> None:
        """Updates the count of the workers' threads. Raises InputError if the cluster has gone."""
        if (now_s := time.monotonic()) < self._polled_s + _POLL_EVERY_S:
            return
        self._polled_s = now_s
        if self._client.status != "running":
            raise self._scheduler_lost()
        try:
            threads = sum(self._client.nthreads().values())
        except OSError as error:
            raise self._scheduler_lost() from error
        if threads:
            self._last_worker_s = now_s
        elif now_s > self._last_worker_s + _WAIT_FOR_WORKERS_S:
            raise InputError(
                f'The cluster has no worker. Start some with "dask worker {self._address}". {_HOW_TO_RESUME}'
            )
        elif self._threads:
            log.warning("The cluster has no worker. Waiting up to %d s for one.", _WAIT_FOR_WORKERS_S)
        self._threads = threads

    def _scheduler_lost(self) -> InputError:
        return InputError(f"The scheduler at {self._address} was lost. {_HOW_TO_RESUME}")

    def _version_error(self, who: str) -> InputError:
        return InputError(
            f"{who} lacks secondear, or has another version, whose results could differ. "
            "Install the same one everywhere, and start the cluster again."
        )


def _run_task(code_hash: str, task: bytes) -> Any:
    if code_hash != _code_hash():
        raise _VersionMismatch
    work, item = pickle.loads(task)
    return work(item)


@cache
def _code_hash() -> str:
    """Hashes the package's source, since a version number would miss a changed checkout."""
    digest = hashlib.sha256()
    for file in sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix):
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
