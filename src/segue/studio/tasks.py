"""Background tasks in thread pools, deduplicated by key.

task = tasks.start_task(("ab12cd34", "pauses"), lambda task: find_pauses(path))
"""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import Any, Literal

from pydantic import BaseModel

from segue.batching.worker_pool import WorkerPool
from segue.core.parallel import use_cancellation_check
from segue.core.progress import listening

TaskKey = tuple[Hashable, ...]
"""The id of the asset that a task concerns, followed by everything else that it depends on."""
QueueName = Literal["jobs", "proxies", "interactive"]

_THREAD_COUNTS: dict[QueueName, int] = {"jobs": 1, "proxies": 1, "interactive": 6}
_MAX_CACHED_TASKS = 1000


class Progress(BaseModel):
    """The number of steps done and in total, in the current stage."""

    stage: str
    done: int = 0
    total: int = 0


class Task:
    """A call of `function(task)` in `executor`, with progress and cooperative cancellation."""

    def __init__(self, function: Callable[[Task], Any], executor: ThreadPoolExecutor) -> None:
        self.progress = Progress(stage="Waiting")
        self.is_cancelled = False
        self.future: Future[Any] = executor.submit(self._run_function, function)

    def set_progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Record progress. Raises `CancelledError` if the task is cancelled."""
        self.raise_if_cancelled()
        self.progress = Progress(stage=stage, done=done, total=total)

    def raise_if_cancelled(self) -> None:
        """Raise `CancelledError` if `cancel` has been called."""
        if self.is_cancelled:
            raise CancelledError

    def cancel(self) -> None:
        """Dequeue the task, or make it stop at its next cancellation check."""
        self.is_cancelled = True
        self.future.cancel()

    def wait_until_done(self, timeout_s: float | None = None) -> bool:
        """Return whether the task ends within `timeout_s`."""
        return self.future.done() or bool(wait([self.future], timeout_s).done)

    def run_in_pool[T](self, pool: WorkerPool, function: Callable[..., T], *args: Any) -> T:
        """Return `function(*args)` from a worker process, which cancelling the task stops."""
        return pool.run(
            function, *args, on_progress=self.set_progress, check_cancelled=self.raise_if_cancelled
        )

    def _run_function(self, function: Callable[[Task], Any]) -> Any:
        self.set_progress("Starting")
        with listening(self.set_progress), use_cancellation_check(self.raise_if_cancelled):
            return function(self)


class TaskManager:
    """Runs tasks, and caches the most recently requested ones with their results."""

    def __init__(self) -> None:
        self._executors = {name: ThreadPoolExecutor(size) for name, size in _THREAD_COUNTS.items()}
        self._tasks: dict[TaskKey, Task] = {}
        self._keys_by_client: dict[str, TaskKey] = {}
        self._lock = threading.RLock()

    def start_task(
        self,
        key: TaskKey,
        function: Callable[[Task], Any],
        *,
        queue: QueueName = "interactive",
        client_id: str | None = None,
    ) -> Task:
        """Return the task for `key`, starting it if there is none.

        The unfinished task that `client_id` last requested is cancelled, unless a client awaits it.
        """
        with self._lock:
            if client_id is not None:
                previous_key = self._keys_by_client.get(client_id, key)
                self._keys_by_client[client_id] = key
                is_awaited = previous_key in self._keys_by_client.values()
                previous_task = self.get_task(previous_key)
                if not is_awaited and previous_task and not previous_task.future.done():
                    self.discard_task(previous_key)
            task = self._tasks.pop(key, None) or Task(function, self._executors[queue])
            self._tasks[key] = task
            for old_key in list(self._tasks)[:-_MAX_CACHED_TASKS]:
                if self._tasks[old_key].future.done():
                    del self._tasks[old_key]
            return task

    def get_task(self, key: TaskKey) -> Task | None:
        """Return the task for `key`, if there is one."""
        return self._tasks.get(key)

    def discard_task(self, key: TaskKey) -> None:
        """Cancel the task for `key` and evict it, so that the next request starts a new one."""
        with self._lock:
            if task := self._tasks.pop(key, None):
                task.cancel()

    def cancel_asset_tasks(self, asset_id: str) -> None:
        """Cancel all tasks that concern an asset, and wait until they have ended."""
        with self._lock:
            tasks = {key: task for key, task in self._tasks.items() if key[0] == asset_id}
            for key in tasks:
                self.discard_task(key)
        for task in tasks.values():
            task.wait_until_done()

    def close(self) -> None:
        """Cancel all tasks, and wait until they have ended."""
        for key in list(self._tasks):
            self.discard_task(key)
        for executor in self._executors.values():
            executor.shutdown()
