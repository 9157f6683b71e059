"""Running a batch's jobs in dependency order, with retries when a worker is lost."""

from bisect import insort
from collections import Counter
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path

from segue.batching.execution import Outcome, Submit, execute_job
from segue.batching.preflight import BatchPlan
from segue.batching.worker_pool import WorkerPool
from segue.reports.batch import JobEntry

MAX_ATTEMPTS = 3


@contextmanager
def open_local_executor(worker_count: int) -> Iterator[Submit]:
    """Yield a function that submits jobs to processes on this machine."""
    with closing(WorkerPool(worker_count)) as pool:
        yield partial(pool.submit, execute_job)


def run_jobs(
    plan: BatchPlan, executor: AbstractContextManager[Submit], max_running: int
) -> Generator[JobEntry]:
    """Yield each line's entry as it ends. `executor` is entered only if a job has to run."""
    yield from plan.resolved.values()
    entries = dict(plan.resolved)
    sorter = TopologicalSorter(plan.dependencies)
    sorter.prepare()
    ready_lines: list[int] = []
    running: dict[Future[Outcome], int] = {}
    attempts: Counter[int] = Counter()
    submit = None
    with ExitStack() as stack:
        while sorter.is_active():
            for line in sorter.get_ready():
                failed_lines = [n for n in plan.dependencies[line] if not entries[n].has_outputs]
                if failed_lines and line not in entries:
                    message = f"It needs the output of line {min(failed_lines)}."
                    entries[line] = plan.build_entry(line, status="blocked", message=message)
                    yield entries[line]
                if line in entries:
                    sorter.done(line)
                else:
                    insort(ready_lines, line)
            while ready_lines and len(running) < max_running:
                submit = submit or stack.enter_context(executor)
                attempts[line := ready_lines.pop(0)] += 1
                running[submit(plan.specs[line], Path.cwd())] = line
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                line = running.pop(future)
                if future.exception() and attempts[line] < MAX_ATTEMPTS:
                    insort(ready_lines, line)
                    continue
                entries[line] = plan.build_entry(line, tries=attempts[line], **_get_outcome(future))
                sorter.done(line)
                yield entries[line]


def _get_outcome(future: Future[Outcome]) -> Outcome:
    if error := future.exception():
        cause = str(error).strip().splitlines()[-1:] or [type(error).__name__]
        advice = "If memory ran out, lower --workers."
        return {"status": "failed", "message": f"Its worker was lost: {cause[0]}. {advice}"}
    return future.result()
