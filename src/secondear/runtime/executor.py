"""Work for other processes or machines, of which any may die."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
InOrder: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]  # as `map` is

_THREADS = 4


class Executor(ABC):
    """Items are drawn only as they are needed, so memory does not grow with their number."""

    def map(
        self, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | Exception]]:
        """Yields each item with its result or its error, in the order in which they finish."""
        running: dict[Future[Result], Item] = {}
        for item in items:
            running[self._submit(work, item)] = item
            yield from self._collect(work, running, block=len(running) >= self._capacity)
        while running:
            yield from self._collect(work, running, block=True)

    def _collect(
        self, work: Callable[[Item], Result], running: dict[Future[Result], Item], block: bool
    ) -> Iterator[tuple[Item, Result | Exception]]:
        done = self._first_of(running) if block else [future for future in running if future.done()]
        if any(map(self._was_killed, done)):
            done = [finished for future in running for finished in self._first_of([future])]
            self._recover()
        for future in done:
            item = running.pop(future)
            yield item, self._outcome(future, work, item)

    def _outcome(
        self, future: Future[Result], work: Callable[[Item], Result], item: Item
    ) -> Result | Exception:
        if self._was_killed(future):  # any of the running items could have done it, so each gets a try alone
            (future,) = self._first_of([self._submit(work, item)])
            if self._was_killed(future):
                self._recover()
                return RuntimeError("the worker process crashed or ran out of memory")
        error = future.exception()
        return error if isinstance(error, Exception) else future.result()

    @property
    @abstractmethod
    def _capacity(self) -> int:
        """The number of items to have under way at once."""

    @abstractmethod
    def _submit(self, work: Callable[[Item], Result], item: Item) -> Future[Result]: ...

    @abstractmethod
    def _first_of(self, futures: Collection[Future[Result]]) -> Collection[Future[Result]]:
        """Waits until at least one of the futures is done, and returns those that are."""

    @abstractmethod
    def _was_killed(self, future: Future[Any]) -> bool: ...

    @abstractmethod
    def _recover(self) -> None:
        """Gets ready for more work after a worker has died."""


def submit_ahead(
    submit: Callable[[Item], Future[Result]], items: Iterable[Item], capacity: Callable[[], int]
) -> Iterator[tuple[Item, Future[Result]]]:
    """Yields each item with its future, in order, while up to `capacity()` later items are under way."""
    pending: deque[tuple[Item, Future[Result]]] = deque()
    for item in items:
        pending.append((item, submit(item)))
        while len(pending) > capacity():
            yield pending.popleft()
    yield from pending


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Works like the built-in `map`, for work that mostly waits for a disk or the network."""
    with ThreadPoolExecutor(_THREADS) as pool:
        for _, future in submit_ahead(lambda item: pool.submit(work, item), items, lambda: _THREADS):
            yield future.result()
