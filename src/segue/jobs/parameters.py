"""Option metadata, and the parameters that are read from a job function's signature."""

import inspect
import typing
from annotationlib import Format
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from math import inf
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, get_args, get_origin

from segue.core.choices import check_choice
from segue.core.errors import SegueError

if TYPE_CHECKING:
    from segue.jobs.call import JobCall, OutputPath
    from segue.reports.models import Report

type JobFunction = Callable[..., Report]


@dataclass(frozen=True)
class Option:
    """The `Annotated` metadata of a job parameter.

    To reuse an alias with another help text, write `Annotated[Alias, "The text."]`.
    """

    role: ClassVar[Literal["input", "output"] | None] = None
    help: str
    metavar: str = ""
    """The value's placeholder in `--help`. By default it follows from the type."""
    _: KW_ONLY
    syntax: Literal["span", "time", "take"] | None = None
    """The text format of the value. A take is a path with an optional `@START-END`."""
    is_repeatable: bool = False
    bounds: tuple[float, float] | None = None
    """The minimum and maximum of a number. The maximum may be `inf`."""
    is_minimum_exclusive: bool = False
    choices: tuple[str, ...] = ()
    panel: str | None = None
    """The heading in `--help`."""

    def format_help(self) -> str:
        """Return the help text, with the allowed range if that has a maximum."""
        text = f"{self.help} Repeatable." if self.is_repeatable else self.help
        has_maximum = self.bounds and self.bounds[1] < inf
        return f"{text} Range: {self.format_range()}." if has_maximum else text

    def format_range(self) -> str:
        """Return `bounds` as text, such as `0 to 51`."""
        minimum, maximum = self.bounds or (-inf, inf)
        if self.is_minimum_exclusive:
            return f"more than {minimum}{'' if maximum == inf else f', up to {maximum}'}"
        return f"{minimum} {'or more' if maximum == inf else f'to {maximum}'}"

    def is_in_range(self, value: float) -> bool:
        """Return whether `value` is finite and within `bounds`."""
        minimum, maximum = self.bounds or (-inf, inf)
        is_excluded = value == inf or (self.is_minimum_exclusive and value == minimum)
        return minimum <= value <= maximum and not is_excluded


@dataclass(frozen=True)
class Input(Option):
    """A path that the job reads. If `metavar` is `DIR`, its reader checks that it exists."""

    role: ClassVar = "input"


@dataclass(frozen=True, kw_only=True)
class Output(Option):
    """A path that the job writes."""

    role: ClassVar = "output"
    panel: str | None = "Output"
    suffixes: tuple[str, ...] = ()
    """The extensions that the path may have, in lower case."""
    resolve: Callable[[JobCall, Path | None], list[OutputPath]] | None = None
    """Maps the value to the paths that are written, if that is not just the one file."""


@dataclass(frozen=True)
class Parameter:
    """One parameter of a job, as every front end sees it."""

    name: str
    option: Option
    value_type: type
    """`bool`, `int`, `float`, `str` or `Path`: what a front end passes, or a list of it."""
    default: Any
    """`None` if the parameter is required."""
    is_required: bool = False
    is_positional: bool = False
    """On the command line."""
    is_variadic: bool = False

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    @property
    def is_list(self) -> bool:
        return self.is_variadic or self.option.is_repeatable

    def is_default(self, value: Any) -> bool:
        """Return whether passing `value` is the same as omitting the parameter."""
        if self.is_list and isinstance(value, list | tuple):
            return not value
        # The command line passes a time or a path as text.
        is_same_text = self.default is not None and str(value) == str(self.default)
        return is_same_text or value == self.default

    def check_value(self, value: Any) -> None:
        """Raise `SegueError` if `value` is outside the option's range, choices or suffixes."""
        option = self.option
        if option.choices:
            check_choice(self.flag, value, option.choices)
        if value is None:
            return
        if option.bounds and not option.is_in_range(value):
            text = str(value).removesuffix(".0")
            unit = " seconds" if option.metavar == "SECONDS" else ""
            advice = f"Give {option.format_range()}{unit}."
            raise SegueError(f"{self.flag} {text} is out of range. {advice}")
        suffixes = option.suffixes if isinstance(option, Output) else ()
        if suffixes and Path(value).suffix.lower() not in suffixes:
            advice = f"End its name in {' or '.join(suffixes)}."
            raise SegueError(f"Segue cannot write {value} as {self.flag}. {advice}")


@cache
def list_parameters(function: JobFunction) -> tuple[Parameter, ...]:
    """Return the parameters that have an `Option`. Any other is available from Python only."""
    parameters = []
    signature = inspect.signature(inspect.unwrap(function), annotation_format=Format.FORWARDREF)
    for name, declared in signature.parameters.items():
        annotation, option = _split_annotation(declared.annotation)
        if option is None:
            continue
        has_default = declared.default is not declared.empty
        parameters.append(
            Parameter(
                name,
                option,
                _infer_value_type(annotation, option),
                default=declared.default if has_default else None,
                is_required=not has_default,
                is_positional=declared.kind is not declared.KEYWORD_ONLY and name != "output",
                is_variadic=declared.kind is declared.VAR_POSITIONAL,
            )
        )
    return tuple(parameters)


def _split_annotation(annotation: Any) -> tuple[Any, Option | None]:
    if isinstance(annotation, typing.TypeAliasType):
        return _split_annotation(annotation.__value__)
    if get_origin(annotation) is not Annotated:
        return annotation, None
    inner_annotation, metadata = get_args(annotation)
    if isinstance(metadata, Option):
        return inner_annotation, metadata
    inner_annotation, option = _split_annotation(inner_annotation)
    return inner_annotation, option and replace(option, help=metadata)


def _infer_value_type(annotation: Any, option: Option) -> type:
    if option.role and option.syntax != "take":
        return Path
    members = set(get_args(annotation) or [annotation]) - {NoneType}
    return members.pop() if members in ({bool}, {int}, {float}) else str
