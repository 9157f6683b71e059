"""Running one job of a batch, in a worker process or a Ray task."""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from segue.batching.manifests import ManifestStore
from segue.batching.specs import JobSpec
from segue.core.errors import SegueError

type Outcome = dict[str, Any]
"""Fields of a `JobEntry`."""
type Submit = Callable[[JobSpec, Path], Future[Outcome]]
"""Schedules `execute_job`. The future raises only if the worker is lost."""

SKIPPED_OUTCOME: Outcome = {
    "status": "skipped",
    "message": "Done already, from the same inputs and options.",
}


def execute_job(spec: JobSpec, working_directory: Path) -> Outcome:
    """Run the job unless its manifest is current. A job's exception becomes a failed outcome."""
    start_s = time.perf_counter()
    try:
        os.chdir(working_directory)
        outcome = _run_unless_done(spec)
    except (SegueError, OSError) as error:
        outcome = {"status": "failed", "message": str(error)}
    except Exception as error:
        outcome = {"status": "failed", "message": f"{type(error).__name__}: {error}"}
    return outcome | {"seconds": round(time.perf_counter() - start_s, 3)}


def _run_unless_done(spec: JobSpec) -> Outcome:
    store = ManifestStore(spec)
    action = store.choose_action()
    if action == "skip":
        return SKIPPED_OUTCOME
    with store.record_run():
        report = spec.call.with_arguments(overwrite=action == "replace").run()
    summary = " ".join(report.format_summary().split())
    return {"status": "done", "message": summary, "warnings": report.warnings}
