"""`segue batch`: run a list of commands, on this machine or on a Ray cluster."""

from collections.abc import Callable
from contextlib import closing
from math import inf
from typing import TYPE_CHECKING, Annotated

from segue.core.files import PathLike
from segue.jobs import options as opt
from segue.jobs.lifecycle import JobResult, define_job
from segue.jobs.parameters import Input, Option

if TYPE_CHECKING:
    from segue.reports.batch import BatchReport, JobEntry


@define_job
def batch(
    jobs: Annotated[PathLike, Input("A text file of commands, one per line.", "JOBS")],
    *,
    cluster: Annotated[
        str | None, Option("Run on this Ray cluster, from one of its nodes.", "HOST:PORT")
    ] = None,
    workers: Annotated[
        int | None, Option("Concurrent jobs. By default, as the cores allow.", bounds=(1, inf))
    ] = None,
    report: opt.ReportOutput = None,
    overwrite: Annotated[
        opt.Overwrite, "Replace outputs that exist, unless they are current."
    ] = False,
    on_end: Callable[[JobEntry], None] = lambda entry: None,
) -> JobResult[BatchReport]:
    """Run a list of jobs. A rerun skips those that are done. Exits with 1 if any fails.

    Paths are relative to the working directory. In Python, on_end is called as each job ends.

    Example: segue batch jobs.txt
    """
    from segue.batching.cluster import check_cluster, open_cluster_executor
    from segue.batching.job_list import read_job_list
    from segue.batching.preflight import plan_batch
    from segue.batching.scheduler import open_local_executor, run_jobs
    from segue.core.parallel import get_cpu_count
    from segue.core.progress import report_progress
    from segue.reports.batch import BatchReport

    lines = read_job_list(jobs)
    if cluster is not None:
        check_cluster(cluster)
    plan = plan_batch(jobs, lines, overwrite=overwrite, report=report)
    max_running = workers or (len(lines) if cluster else max(2, get_cpu_count() // 2))
    max_running = min(max_running, len(lines) - len(plan.resolved))
    executor = open_cluster_executor(cluster) if cluster else open_local_executor(max_running)
    entries = []
    with closing(run_jobs(plan, executor, max_running)) as finished_entries:
        for entry in report_progress(finished_entries, "Jobs", total=len(lines)):
            entries.append(entry)
            on_end(entry)
    entries.sort(key=lambda entry: entry.line)
    warnings = [f"Line {entry.line}: {text}" for entry in entries for text in entry.warnings]
    return JobResult(BatchReport(inputs=[str(jobs)], output=None, warnings=warnings, jobs=entries))
