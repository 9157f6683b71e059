"""The command-line syntax of a job, derived from its parameters. The CLI and batch both use it."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer

from segue.core.errors import SegueError
from segue.core.times import parse_span, parse_time
from segue.jobs.call import JobCall
from segue.jobs.parameters import JobFunction, Option, Parameter, list_parameters
from segue.jobs.registry import load_job

_QUIET = Parameter("quiet", Option("Show no progress or summary.", panel="Output"), bool, False)
_METAVARS = {int: "N", float: "N", str: "TEXT", Path: "FILE"}
_SHORT_FLAGS = {"output": ["-o"], "quiet": ["-q"]}
_SYNTAX_PARSERS: dict[str | None, Callable[[str], object]] = {
    "span": parse_span,
    "time": parse_time,
}


def build_callback[T](function: JobFunction, handler: Callable[[JobCall, bool], T]) -> Any:
    """Return a Typer callback that passes `handler` the parsed call and the `--quiet` flag."""

    def handle_command(*, quiet: bool, **values: Any) -> T:
        parameters = list_parameters(function)
        arguments = {p.name: values[p.name] for p in parameters if not p.is_default(values[p.name])}
        return handler(JobCall(function, arguments), quiet)

    declared = [_declare_parameter(p) for p in (*list_parameters(function), _QUIET)]
    callback: Any = handle_command
    callback.__signature__ = inspect.Signature(declared)
    callback.__annotations__ = {parameter.name: parameter.annotation for parameter in declared}
    callback.__doc__ = inspect.getdoc(inspect.unwrap(function))
    return callback


def parse_command(argv: Sequence[str], job_names: Iterable[str]) -> JobCall:
    """Parse the arguments that follow `segue`. The call holds only values that are not defaults.

    Raises `SegueError` if `argv` is not one of `job_names`, or an argument is malformed.
    """
    names = list(job_names)
    for name in names:
        words = name.split()
        if [word.lower() for word in argv[: len(words)]] == words:
            return _parse_arguments(name, argv[len(words) :])
    raise SegueError(
        f"'{''.join(argv[:1])[:40]}' is not a job. Start with one of {', '.join(names)}; or with "
        "# for a comment."
    )


def _parse_arguments(name: str, argv: Sequence[str]) -> JobCall:
    command = _build_parser(name)
    try:
        call: JobCall = command.invoke(command.make_context(name, [*argv], help_option_names=[]))
    except typer.TyperException as error:
        raise SegueError(error.format_message()) from error
    for parameter in call.parameters:
        parse_value = _SYNTAX_PARSERS.get(parameter.option.syntax)
        if parse_value and (value := call.arguments.get(parameter.name)) is not None:
            for item in value if parameter.is_list else [value]:
                parse_value(item)
    return call


@cache
def _build_parser(name: str) -> Any:
    app = typer.Typer(add_completion=False)
    app.command(name)(build_callback(load_job(name), lambda call, _: call))
    return typer.main.get_command(app)


def _declare_parameter(parameter: Parameter) -> inspect.Parameter:
    option, default = parameter.option, parameter.default
    value_type: Any = parameter.value_type
    metavar = option.metavar or "|".join(option.choices) or (option.syntax or "").upper()
    settings: dict[str, Any] = {"help": option.format_help(), "rich_help_panel": option.panel}
    settings["metavar"] = metavar or _METAVARS.get(value_type, "")
    if parameter.is_list:
        value_type, default = list[value_type], []
        settings["show_default"] = False
    elif default is None:
        value_type |= None
    elif value_type is not bool:
        default = value_type(default)
    if parameter.is_positional:
        info = typer.Argument(**settings)
    else:
        flag = f"{parameter.flag}/--no-{parameter.flag[2:]}" if default is True else parameter.flag
        info = typer.Option(flag, *_SHORT_FLAGS.get(parameter.name, []), **settings)
    return inspect.Parameter(
        parameter.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if parameter.is_required else default,
        annotation=Annotated[value_type, info],
    )
