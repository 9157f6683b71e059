"""The report of `demo`."""

from typing import Literal

from pydantic import SerializeAsAny

from segue.reports.models import Report


class DemoReport(Report):
    """The report of `demo`. Its `output` is the HTML page."""

    job: Literal["demo"] = "demo"
    jobs: list[SerializeAsAny[Report]]

    def format_summary(self) -> str:
        names = ", ".join(report.job for report in self.jobs)
        return f"Ran {names}. Open {self.output} in a browser."
