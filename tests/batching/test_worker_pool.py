import os
import signal
import time
from contextlib import closing

import pytest

from segue import SegueError
from segue.batching.worker_pool import WorkerPool
from segue.core.times import parse_time
from tests.batching.tasks import sum_with_progress, write_slowly


@pytest.fixture
def pool():
    with closing(WorkerPool(1)) as pool:
        yield pool


def run_task(pool, function, *args, on_progress=lambda *_: None):
    return pool.run(function, *args, on_progress=on_progress, check_cancelled=lambda: None)


def test_run_returns_the_result_and_forwards_progress_and_errors(pool):
    events = []
    assert run_task(pool, sum_with_progress, 3, on_progress=lambda *e: events.append(e)) == 3
    assert events == [("Adding", completed, 3) for completed in range(4)]
    with pytest.raises(SegueError, match="not a time"):
        run_task(pool, parse_time, "soon")


def test_pool_survives_a_crash_during_or_between_tasks(pool):
    with pytest.raises(SegueError, match="worker process ended"):
        run_task(pool, os._exit, 1)
    worker_id = run_task(pool, os.getpid)
    assert run_task(pool, os.getpid) == worker_id
    os.kill(worker_id, signal.SIGKILL)
    time.sleep(0.5)  # Pebble polls its workers every 0.1 s.
    assert run_task(pool, os.getpid) != worker_id


def test_cancelled_task_removes_its_partial_file(pool, tmp_path):
    def cancel_task(*_):
        assert any(tmp_path.iterdir())
        raise InterruptedError

    with pytest.raises(InterruptedError):
        run_task(pool, write_slowly, tmp_path / "out.txt", on_progress=cancel_task)
    assert not any(tmp_path.iterdir())
    assert run_task(pool, sum_with_progress, 4) == 6


def test_pool_without_reuse_gives_each_task_a_new_process():
    with closing(WorkerPool(1, reuse_workers=False)) as pool:
        assert run_task(pool, os.getpid) != run_task(pool, os.getpid)
