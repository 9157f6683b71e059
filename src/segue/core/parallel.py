"""Thread-based pipelines. NumPy, OpenCV, PyAV and the model runtimes release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context

_cancellation_check: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)


def get_cpu_count() -> int:
    """Return the number of CPUs that this process may use."""
    return os.process_cpu_count() or 1


@contextmanager
def use_cancellation_check(check: Callable[[], None]) -> Iterator[None]:
    """Have `map_in_order` call `check` before each item in this block. It cancels by raising."""
    with _cancellation_check.set(check):
        yield


def map_in_order[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], *, worker_count: int | None = None
) -> Iterator[Result]:
    """Map `function` over `items` on a thread pool, and yield the results in order.

    At most `worker_count` + 1 items are in flight. By default there is one worker per CPU, up to 4.
    """
    worker_count = worker_count or min(get_cpu_count(), 4)
    pool = ThreadPoolExecutor(worker_count)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            _cancellation_check.get()()
            pending.append(pool.submit(copy_context().run, function, item))
            if len(pending) > worker_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def prefetch_items[Item](items: Iterable[Item], *, depth: int = 4) -> Iterator[Item]:
    """Yield `items`, producing up to `depth` of them in advance on a background thread."""
    iterator = iter(items)
    context = copy_context()
    pool = ThreadPoolExecutor(1)

    def fetch_next() -> tuple[Item, ...]:
        """Return a tuple of the next item, or an empty tuple at the end."""
        return next(((item,) for item in iterator), ())

    try:
        pending = deque(pool.submit(context.run, fetch_next) for _ in range(depth))
        while fetched := pending.popleft().result():
            pending.append(pool.submit(context.run, fetch_next))
            yield fetched[0]
    finally:
        pool.shutdown(cancel_futures=True)
