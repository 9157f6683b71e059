"""Running a batch's jobs as tasks of an existing Ray cluster."""

import logging
import os
import re
import socket
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from segue.batching.execution import Outcome, Submit, execute_job
from segue.batching.specs import JobSpec
from segue.core.errors import SegueError
from segue.core.extras import require_extra

_ADDRESS = re.compile(r"(?:\[([0-9a-f:]+)\]|([\w.-]+)):([1-9]\d{0,4})", re.I)
_TIMEOUT_S = 5
_OFFLINE_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this only stops Ray from connecting a socket to a public name server to
    # learn this machine's address. A driver gets that from the node that it joins.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def check_cluster(address: str) -> None:
    """Raise `SegueError` for an address on which Ray would hang or start a new cluster."""
    match = _ADDRESS.fullmatch(address)
    if not match or int(match[3]) >= 2**16:
        raise SegueError(
            f"--cluster cannot be '{address}'. Give the HOST:PORT that ray start printed, such as "
            "10.0.0.5:6379."
        )
    require_extra("cluster", "--cluster")
    try:
        socket.create_connection((match[1] or match[2], int(match[3])), _TIMEOUT_S).close()
    except (OSError, UnicodeError) as error:
        raise SegueError(
            f"No cluster answers at {address}. Start it with ray start, or leave out --cluster."
        ) from error


@contextmanager
def open_cluster_executor(address: str) -> Iterator[Submit]:
    """Yield a function that submits jobs to Ray. An existing connection is used and left open."""
    for name, value in _OFFLINE_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    import ray

    tasks: dict[Future[Outcome], Any] = {}

    def submit_job(spec: JobSpec, working_directory: Path) -> Future[Outcome]:
        reference = remote_function.remote(spec, working_directory)
        tasks[future := reference.future()] = reference
        return future

    def cancel_tasks() -> None:
        for future, reference in tasks.items():
            if not future.done():
                ray.cancel(reference)  # The job gets KeyboardInterrupt, and removes partial files.
        wait(tasks, _TIMEOUT_S)

    with ExitStack() as stack:
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            try:
                ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
            except (OSError, RuntimeError, ValueError) as error:
                raise SegueError(
                    f"The cluster at {address} could not be joined: {error.__cause__ or error} "
                    "Run the batch on one of its machines, with its versions of Ray and Python."
                ) from error
        # The scheduler retries a lost job itself, and counts the attempts.
        remote_function = ray.remote(num_cpus=1, max_retries=0)(execute_job)
        stack.callback(cancel_tasks)
        yield submit_job
