"""The process pool in which batch and the studio run jobs.

A task has a process to itself, so a crash or an out-of-memory kill affects no other task, and
cancellation takes effect at once.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType
from typing import Any

from pebble import ProcessExpired, ProcessPool

from segue.core.errors import SegueError
from segue.core.progress import listening

_POLL_INTERVAL_S = 0.05
_SPAWN_LOCK = threading.RLock()


class WorkerPool:
    """A Pebble pool that is started on first use, and again if it breaks. It is thread-safe."""

    def __init__(
        self,
        worker_count: int,
        *,
        reuse_workers: bool = True,
        niceness: int = 0,
        preloaded_modules: Sequence[str] = (),
    ) -> None:
        """Reused workers keep their models loaded; fresh ones return their memory after a task."""
        self._create_pool: Callable[[], ProcessPool] = lambda: ProcessPool(
            worker_count,
            max_tasks=0 if reuse_workers else 1,
            initializer=_initialize_worker,
            initargs=(niceness, preloaded_modules),
            context=_WorkerContext(),
        )
        self._pool: ProcessPool | None = None
        self._lock = threading.Lock()

    def start(self) -> ProcessPool:
        """Start the workers, so that the first task does not wait for their imports."""
        with self._lock:
            if self._pool and not self._pool.active:
                _stop_pool(self._pool)
                self._pool = None
            if self._pool is None:
                self._pool = self._create_pool()
                with _hide_user_code():  # For multiprocessing's resource tracker.
                    _ = self._pool.active  # Reading this property starts the processes.
            return self._pool

    def submit[T](self, function: Callable[..., T], *args: Any) -> Future[T]:
        """Schedule `function(*args)`. The future raises `ProcessExpired` if its worker dies."""
        return self.start().schedule(_run_task, (None, function, args))

    def run[T](
        self,
        function: Callable[..., T],
        *args: Any,
        on_progress: Callable[[str, int, int], None],
        check_cancelled: Callable[[], None],
    ) -> T:
        """Return `function(*args)` from a worker, or raise its exception.

        If a callback raises, the task is stopped and its partial files are removed first.
        Raises `SegueError` if the worker dies.
        """
        receiver, sender = multiprocessing.Pipe(duplex=False)
        with receiver, sender:
            future: Future[T] = self.start().schedule(_run_task, (sender, function, args))
            try:
                while not future.done() or receiver.poll():
                    check_cancelled()
                    if receiver.poll(_POLL_INTERVAL_S):
                        on_progress(*receiver.recv())
                return future.result()
            except ProcessExpired:
                raise SegueError(
                    "The worker process ended, perhaps for lack of memory. Close other programs, "
                    "or use a smaller video."
                ) from None
            finally:
                if future.cancel():
                    wait([future], timeout=10)

    def close(self) -> None:
        """Stop all tasks and workers."""
        with self._lock:
            if self._pool:
                _stop_pool(self._pool)


@contextmanager
def _hide_user_code() -> Iterator[None]:
    """Keep processes that are spawned in this block from importing the user's files.

    They would run the main script again, with any unguarded call of `segue.batch`, and would
    take a file such as `signal.py` in the working directory for a module.
    """
    with _SPAWN_LOCK:
        main_module, safe_path = sys.modules["__main__"], os.environ.get("PYTHONSAFEPATH")
        sys.modules["__main__"], os.environ["PYTHONSAFEPATH"] = ModuleType("__main__"), "1"
        try:
            yield
        finally:
            sys.modules["__main__"] = main_module
            if not safe_path:
                del os.environ["PYTHONSAFEPATH"]


class _WorkerProcess(SpawnProcess):
    def start(self) -> None:
        with _hide_user_code():
            super().start()


class _WorkerContext(SpawnContext):
    Process = _WorkerProcess


def _stop_pool(pool: ProcessPool) -> None:
    pool.stop()  # type: ignore[no-untyped-call]
    pool.join()


def _initialize_worker(niceness: int, preloaded_modules: Sequence[str]) -> None:
    if sys.platform != "win32":
        os.setsid()  # Terminal signals are for the parent to act on.
        os.nice(niceness)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    for name in preloaded_modules:
        import_module(name)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)


def _run_task[T](sender: Connection | None, function: Callable[..., T], args: Sequence[Any]) -> T:
    lock = threading.Lock()

    def send_progress(*progress: str | int) -> None:
        with lock:
            if sender:
                sender.send(progress)

    # SystemExit unwinds the task's stack, which removes partial files. Between tasks, Pebble's
    # handler exits at once.
    idle_handler = signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        with listening(send_progress):
            return function(*args)
    except SystemExit:
        os._exit(1)  # Pebble would return the exception and keep the worker running.
    finally:
        signal.signal(signal.SIGTERM, idle_handler)
