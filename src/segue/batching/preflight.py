"""What is known of a batch before any job starts: invalid lines, finished jobs and the order."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from segue.batching.dependencies import DependencyGraph
from segue.batching.execution import SKIPPED_OUTCOME
from segue.batching.job_list import CommandLine, split_arguments
from segue.batching.manifests import ManifestStore
from segue.batching.specs import JobSpec
from segue.core.errors import SegueError
from segue.core.files import PathLike
from segue.reports.batch import JobEntry


@dataclass
class BatchPlan:
    """The lines of a job list. Keys are line numbers."""

    commands: dict[int, str]
    specs: dict[int, JobSpec] = field(default_factory=dict)
    dependencies: dict[int, set[int]] = field(default_factory=dict)
    resolved: dict[int, JobEntry] = field(default_factory=dict)
    """The lines that will not run: invalid ones, then finished ones."""

    def build_entry(self, line: int, **outcome: Any) -> JobEntry:
        """Return the report entry of `line`, with the fields in `outcome`."""
        outputs = list(map(str, self.specs[line].outputs)) if line in self.specs else []
        return JobEntry(line=line, command=self.commands[line], outputs=outputs, **outcome)


def plan_batch(
    list_path: PathLike, lines: Sequence[CommandLine], *, overwrite: bool, report: PathLike | None
) -> BatchPlan:
    """Parse and check `lines`.

    Raises `SegueError` if no line is a command, or if a job uses `list_path` or `report`.
    """
    plan = BatchPlan({line.number: line.text for line in lines})
    errors = {}
    for line in lines:
        try:
            argv = split_arguments(line.text)
            plan.specs[line.number] = JobSpec.from_argv(argv, overwrite=overwrite)
        except (SegueError, OSError, ValueError) as error:
            errors[line.number] = str(error)
    if not plan.specs:
        raise SegueError(f"{list_path}, line {lines[0].number}: {errors[lines[0].number]}")
    graph = DependencyGraph(plan.specs)
    plan.dependencies, errors = graph.dependencies, errors | graph.errors
    for number, spec in plan.specs.items():
        _check_batch_paths(spec, number, list_path, report)
        if number in errors:
            continue
        is_independent = not graph.dependencies[number]
        try:
            graph.check_paths(spec)
            action = ManifestStore(spec).choose_action(inputs_are_final=is_independent)
            if action == "skip" and is_independent:
                plan.resolved[number] = plan.build_entry(number, **SKIPPED_OUTCOME)
        except (SegueError, OSError) as error:
            errors[number] = str(error)
    failed = {n: plan.build_entry(n, status="failed", message=errors[n]) for n in sorted(errors)}
    plan.resolved = failed | plan.resolved
    return plan


def _check_batch_paths(
    spec: JobSpec, line: int, list_path: PathLike, report: PathLike | None
) -> None:
    outputs = set(map(os.path.realpath, spec.outputs))
    if os.path.realpath(list_path) in outputs:
        raise SegueError(
            f"Line {line} of {list_path} would overwrite that list. Rename its output."
        )
    if report and os.path.realpath(report) in {*outputs, *map(os.path.realpath, spec.inputs)}:
        raise SegueError(f"Line {line} of {list_path} uses {report}. Give the report another name.")
