"""`segue demo`: run every job on synthetic performers, and show the results on a page."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from segue.core.files import PathLike, check_outputs, create_directory
from segue.jobs import options as opt
from segue.jobs.call import JobCall, OutputPath
from segue.jobs.lifecycle import JobResult, define_job
from segue.jobs.parameters import Output

if TYPE_CHECKING:
    from segue.reports.demo import DemoReport


def _resolve_output(call: JobCall, path: Path | None) -> list[OutputPath]:
    assert path is not None

    def check_files() -> None:
        from segue.demos.runner import list_demo_files

        create_directory(path)
        files = [*list_demo_files(path), call.get_value("report")]
        check_outputs(files, inputs=[], overwrite=call.get_value("overwrite"))

    return [OutputPath(path, check_files, is_directory=True)]


@define_job
def demo(
    output: Annotated[
        PathLike, Output("The directory to write to.", "DIR", resolve=_resolve_output)
    ],
    *,
    report: opt.ReportOutput = None,
    overwrite: opt.Overwrite = False,
) -> JobResult[DemoReport]:
    """Draw three performers, run every job on them, and write a page of the results.

    Example: segue demo -o demo, then open demo/index.html
    """
    from segue.demos.runner import write_demo

    return JobResult(write_demo(Path(output)))
