"""A job function with its arguments: the paths that it uses, and its command line."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segue.core.shell import format_command
from segue.core.takes import flatten_takes, parse_take
from segue.jobs.parameters import JobFunction, Output, Parameter, list_parameters

if TYPE_CHECKING:
    from segue.reports.models import Report


@dataclass(frozen=True)
class OutputPath:
    """A file or directory that a job writes."""

    path: Path
    check: Callable[[], object] | None = None
    """Raises `SegueError` for whatever the generic checks of an output cannot know."""
    _: KW_ONLY
    is_directory: bool = False
    """If it exists, `check` alone decides whether it may be written to."""
    can_contain_report: bool = False
    """The job always creates this directory, so `--report` may name a file in it."""

    def locate(self, target: Path) -> Path | None:
        """Return `target` as `path` spells it, or `None` if it is not this output or inside it."""
        real_target = target.parent.resolve() / target.name
        real_path = self.path.parent.resolve() / self.path.name
        for root in (real_path, self.path.resolve()) if self.is_directory else (real_path,):
            if real_target.is_relative_to(root):
                return self.path / real_target.relative_to(root)
        return None


@dataclass(frozen=True)
class JobCall:
    """A job function and its arguments by name. It can be pickled for a worker process."""

    function: JobFunction
    arguments: Mapping[str, Any]

    @property
    def name(self) -> str:
        """The command's name, such as `cut` or `train beats`."""
        return self.function.__name__.replace("_", " ")

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return list_parameters(self.function)

    def get_value(self, name: str) -> Any:
        """Return an argument or its default, or `None` if the job has no such parameter."""
        if name in self.arguments:
            return self.arguments[name]
        return next((p.default for p in self.parameters if p.name == name), None)

    def with_arguments(self, **arguments: Any) -> JobCall:
        """Return a copy in which `arguments` are added or replaced."""
        return replace(self, arguments={**self.arguments, **arguments})

    def run(self) -> Report:
        """Call the job function."""
        keywords = dict(self.arguments)
        variadic = [keywords.pop(p.name, []) for p in self.parameters if p.is_variadic]
        return self.function(*variadic, **keywords)

    def iter_inputs(self) -> Iterator[tuple[Parameter, Path]]:
        """Yield each file or directory that the job reads, with the parameter that names it."""
        for parameter in self.parameters:
            if parameter.option.role == "input" and (value := self.get_value(parameter.name)):
                for path in flatten_takes(value) if parameter.is_variadic else [value]:
                    is_take = parameter.option.syntax == "take"
                    yield parameter, parse_take(path)[0] if is_take else Path(path)

    def list_inputs(self) -> list[Path]:
        """Return the files and directories that the job reads."""
        return [path for _, path in self.iter_inputs()]

    def list_outputs(self) -> list[OutputPath]:
        """Return what the job writes, in the order of its parameters. Nothing is checked."""
        outputs: list[OutputPath] = []
        for parameter in self.parameters:
            if isinstance(option := parameter.option, Output):
                value = self.get_value(parameter.name)
                path = None if value is None else Path(value)
                if option.resolve:
                    outputs += option.resolve(self, path)
                elif path is not None:
                    outputs.append(OutputPath(path))
        return outputs

    def format_command(self) -> str:
        """Return the `segue` command for this call, quoted for the shell. Defaults are omitted."""
        argv = ["segue", *self.name.split()]
        for parameter in self.parameters:
            if not parameter.is_default(value := self.get_value(parameter.name)):
                argv += _format_argument(parameter, value)
        return format_command(argv)


def _format_argument(parameter: Parameter, value: Any) -> Iterator[str]:
    flag = "-o" if parameter.name == "output" else parameter.flag
    if parameter.value_type is bool:
        yield flag if value else f"--no-{flag[2:]}"
        return
    for item in value if isinstance(value, list | tuple) else [value]:
        text = str(item).removesuffix(".0") if isinstance(item, float) else str(item)
        if parameter.is_positional:
            yield f".{os.sep}{text}" if text.startswith("-") else text
        else:
            yield from (flag, text)
