"""Running a job in the terminal: progress bars, warnings and a summary."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

import typer

from segue.core.progress import listening
from segue.jobs.call import JobCall

if TYPE_CHECKING:
    from segue.reports.batch import JobEntry
    from segue.reports.models import Report


def run_job(call: JobCall, quiet: bool) -> Report:
    """Run `call` and print its summary. Warnings are printed even if `quiet`."""
    start_s = time.perf_counter()
    with _show_progress_bars() if sys.stderr.isatty() and not quiet else nullcontext():
        report = call.run()
    for warning in report.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    if not quiet:
        print(f"{report.format_summary()} Took {time.perf_counter() - start_s:.1f} s.")
    return report


def run_batch(call: JobCall, quiet: bool) -> None:
    """Run a batch, print each failure as it happens, and exit with 1 if there was any."""
    failures = []

    def report_failure(entry: JobEntry) -> None:
        if not entry.has_outputs:
            failures.append(entry)
            location = f"{call.get_value('jobs')}, line {entry.line}"
            print(f"Error: {location}: {entry.message}", file=sys.stderr)

    run_job(call.with_arguments(on_end=report_failure), quiet)
    if failures:
        raise typer.Exit(1)


@contextmanager
def _show_progress_bars() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import Progress, TaskID

    tasks: dict[str, TaskID] = {}

    def update_bar(stage: str, completed: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=completed, total=total)

    with Progress(console=Console(stderr=True), transient=True) as bars, listening(update_bar):
        yield
