"""The report of `batch`."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel

from segue.reports.models import Report, format_count


class JobEntry(BaseModel):
    """One line of the job list."""

    line: int
    command: str
    status: Literal["done", "skipped", "failed", "blocked"]
    """`skipped` was done by an earlier run. `blocked` needs the output of a job that failed."""
    message: str
    """The job's summary or error."""
    outputs: list[str] = []
    warnings: list[str] = []
    seconds: float = 0
    tries: int = 0

    @property
    def has_outputs(self) -> bool:
        return self.status in ("done", "skipped")


class BatchReport(Report):
    """The report of `batch`. Its input is the job list."""

    job: Literal["batch"] = "batch"
    jobs: list[JobEntry]

    @property
    def ok(self) -> bool:
        """Whether every job's outputs exist and are current."""
        return all(entry.has_outputs for entry in self.jobs)

    def format_summary(self) -> str:
        """Return a table with a row for each job, and the count of each status."""
        rows = [("Line", "Job", "Status", "Seconds", "Result"), *map(_format_row, self.jobs)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        template = "{{:>{}}}  {{:{}}}  {{:{}}}  {{:>{}}}  {{}}".format(*widths)
        counts = Counter(entry.status for entry in self.jobs)
        totals = ", ".join(f"{count} {status}" for status, count in counts.most_common())
        table = "\n".join(template.format(*row) for row in rows)
        return f"{table}\n\n{format_count(len(self.jobs), 'job')}: {totals}."


def _format_row(entry: JobEntry) -> tuple[str, ...]:
    name = "".join(entry.command.split()[:1])[:12]
    retries = f" ({entry.tries} tries)" if entry.tries > 1 else ""
    seconds = f"{entry.seconds:.1f}" if entry.tries else ""
    return str(entry.line), name, entry.status, seconds, entry.message + retries
