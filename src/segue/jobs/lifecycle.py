"""The lifecycle of every job: validate the arguments, check every path, run, write the report."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING

from segue.core.files import check_input, check_outputs, observe_commits
from segue.core.takes import flatten_takes
from segue.jobs.call import JobCall, OutputPath
from segue.jobs.parameters import list_parameters

if TYPE_CHECKING:
    from segue.reports.models import Report
    from segue.timeline.plan import Plan


@dataclass(frozen=True)
class JobResult[R: Report]:
    """What the body of a job returns. With the rendered `plan`, an HTML report shows bridges."""

    report: R
    plan: Plan | None = None


def define_job[**P, R: Report](body: Callable[P, JobResult[R]]) -> Callable[P, R]:
    """Wrap `body` in the job lifecycle, and document its options in its docstring.

    The returned function raises `SegueError` for an invalid argument or path before `body` runs.
    """
    signature = inspect.signature(body, annotation_format=Format.STRING)

    @wraps(body)
    def run_job(*args: P.args, **kwargs: P.kwargs) -> R:
        bound = signature.bind(*args, **kwargs)
        for name in bound.arguments.keys() & {p.name for p in parameters if p.is_variadic}:
            # An iterator can be consumed only once.
            bound.arguments[name] = tuple(flatten_takes(bound.arguments[name]))
        call = JobCall(run_job, bound.arguments)
        for parameter in parameters:
            parameter.check_value(call.get_value(parameter.name))
        guard = _OutputGuard(call)
        for parameter, path in call.iter_inputs():
            if parameter.option.metavar != "DIR" and not path.is_dir():
                check_input(path)
        guard.check_pending()
        with observe_commits(guard.record_commit):
            result = body(*bound.args, **bound.kwargs)
            if (report_path := call.get_value("report")) is not None:
                from segue.reports.writers import write_report

                write_report(report_path, result.report, result.plan)
        return result.report

    parameters = list_parameters(run_job)
    lines = [f"    {p.name}: {p.option.format_help()}" for p in parameters]
    run_job.__doc__ = "\n".join([inspect.getdoc(body) or "", "", "Args:", *lines])
    report_type = signature.return_annotation.removeprefix("JobResult[").removesuffix("]")
    run_job.__signature__ = signature.replace(return_annotation=report_type)  # type: ignore[attr-defined]
    return run_job


class _OutputGuard:
    """Checks a job's outputs before it starts, and again whenever it commits one.

    Analysis takes long enough for another process to create a file with the same name.
    """

    def __init__(self, call: JobCall) -> None:
        self._call = call
        self._inputs = call.list_inputs()
        self._pending: Sequence[OutputPath] = call.list_outputs()

    def check_pending(self) -> None:
        for output in self._pending:
            if output.check:
                output.check()
        paths = [o.path for o in self._pending if not (o.is_directory and o.path.is_dir())]
        if report := self._call.get_value("report"):
            parent = Path(report).parent.resolve()
            containers = [o.path.resolve() for o in self._pending if o.can_contain_report]
            if parent in containers and not parent.exists():
                paths.remove(Path(report))
        check_outputs(paths, inputs=self._inputs, overwrite=self._call.get_value("overwrite"))

    def record_commit(self, source: Path, target: Path) -> None:
        committed = [o for o in self._pending if o.locate(target) is not None]
        if committed:
            self._pending = [o for o in self._pending if not (o.is_directory and o in committed)]
            self.check_pending()
            self._pending = [o for o in self._pending if o not in committed]
