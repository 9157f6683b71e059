"""The order of a batch's jobs, from the paths that they read and write."""

import os
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from segue.batching.specs import JobSpec
from segue.core.errors import SegueError
from segue.core.files import check_input


class DependencyGraph:
    """Which lines read what other lines write, in any order. Keys are line numbers."""

    def __init__(self, specs: Mapping[int, JobSpec]) -> None:
        self._writers: dict[Path, int] = {}
        self.errors: dict[int, str] = {}
        """Why a line cannot run."""
        for line, spec in specs.items():
            self._register_outputs(line, spec)
        self.dependencies = {n: self._find_dependencies(spec) - {n} for n, spec in specs.items()}
        """The lines that each line waits for."""
        self._remove_cycles()

    def check_paths(self, spec: JobSpec) -> None:
        """Raise `SegueError` for an input or output directory that will never exist."""
        for path in spec.inputs:
            if not path.is_dir() and not self._find_writer(path):
                check_input(path)
        for path in spec.outputs:
            if path.suffix and not path.parent.is_dir() and not self._find_writer(path.parent):
                raise SegueError(
                    f"There is no directory {path.parent}. Create it, or choose another."
                )

    def _register_outputs(self, line: int, spec: JobSpec) -> None:
        for path in spec.outputs:
            if writer := self._writers.get(_resolve_path(path)):
                self.errors[line] = f"Line {writer} also writes {path}. Give each its own name."
                return
        self._writers |= dict.fromkeys(map(_resolve_path, spec.outputs), line)

    def _find_dependencies(self, spec: JobSpec) -> set[int]:
        missing_parents = [path.parent for path in spec.outputs if not path.parent.is_dir()]
        lines = set(filter(None, map(self._find_writer, [*spec.inputs, *missing_parents])))
        for directory in map(_resolve_path, filter(os.path.isdir, spec.inputs)):
            lines |= {line for path, line in self._writers.items() if directory in path.parents}
        return lines

    def _find_writer(self, path: Path) -> int | None:
        """Return the line that writes `path`, or else its nearest ancestor."""
        real_path = _resolve_path(path)
        return next(filter(None, map(self._writers.get, (real_path, *real_path.parents))), None)

    def _remove_cycles(self) -> None:
        while True:
            try:
                return TopologicalSorter(self.dependencies).prepare()
            except CycleError as error:
                cycle = sorted(set(error.args[1]))
            numbers = ", ".join(map(str, cycle))
            for line in cycle:
                self.errors[line] = f"Lines {numbers} wait for each other's outputs. Rename one."
                self.dependencies[line] = set()


def _resolve_path(path: Path) -> Path:
    return Path(os.path.realpath(path))
