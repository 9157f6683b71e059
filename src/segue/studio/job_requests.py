"""The page's job requests: their schema, and their conversion to a call of the job function.

Both derive from the function's signature. A request names input files by asset id and cannot name
outputs, so a job touches only the workspace.
"""

from collections.abc import Callable
from math import inf
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from segue.core.choices import check_choice
from segue.core.errors import SegueError
from segue.core.times import format_time
from segue.jobs.call import JobCall
from segue.jobs.parameters import Parameter, list_parameters
from segue.jobs.registry import load_job
from segue.studio.assets import AssetStore, sanitize_file_name

type Seconds = Annotated[FiniteFloat, Field(ge=0)]
type SpanSeconds = tuple[Seconds, Seconds]

# The jobs that the studio offers, each with the text that its output's name appends to the input's.
_OUTPUT_ENDINGS = {
    "join": "-joined",
    "cut": "-cut",
    "fill": "-filled",
    "sync": "-synced",
    "learn": ".performer",
    "animate": "-talking",
    "slots": "-slots",
}
# Short enough that `sanitize_file_name` does not truncate the ending.
_MAX_INPUT_STEM_BYTES = 180
# These change how the output is written, which the studio controls.
_EXCLUDED_OPTIONS = ("overwrite", "dry_run")
# The page edits these as lists of times.
_TYPE_OVERRIDES = {"beats": "beats", "motion_beats": "beats", "at": "time"}
_SCALAR_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
# The JSON value of each type in the schema. An asset is given by its id.
_JSON_TYPES: dict[str, Any] = {
    "boolean": bool,
    "integer": int,
    "number": FiniteFloat,
    "string": str,
    "asset": str,
    "beats": list[Seconds],
    "time": Seconds,
    "span": SpanSeconds,
}


class JobInput(BaseModel, extra="forbid"):
    """A positional input. Drafts store takes under these keys."""

    file: str
    """An asset id."""
    span: SpanSeconds | None = None
    """Trims a take."""


class JobRequest(BaseModel, extra="forbid"):
    """The body of a request to run or preview a job."""

    job: str
    inputs: list[JobInput] = Field(min_length=1)
    options: dict[str, Any] = {}
    """Values by option name, typed as in `build_schema`. Null means the default."""
    timeline: bool = False
    suffix: Literal[".mp4", ".mov", ".mkv", ".webm"] = ".mp4"
    """The output's extension, if it is a video."""


def build_schema() -> dict[str, dict[str, dict[str, Any]]]:
    """Return the type, default, range, choices and help of each option of each job."""
    return {
        job: {name: _describe_option(parameter) for name, parameter in _list_options(job).items()}
        for job in _OUTPUT_ENDINGS
    }


def build_call(request: JobRequest, assets: AssetStore) -> JobCall:
    """Return the call for `request`. Its `output` and `otio` are file names with no directory.

    Raises `SegueError` if the request does not match the job's signature, or names no ready asset.
    """
    check_choice("job", request.job, _OUTPUT_ENDINGS)
    call = JobCall(load_job(request.job), _convert_options(request, assets))
    stem = assets.resolve_path(request.inputs[0].file).stem
    stem = stem.encode()[:_MAX_INPUT_STEM_BYTES].decode(errors="ignore")
    is_video = request.job not in ("learn", "slots") or "choose" in call.arguments
    suffix = request.suffix if is_video else ""
    output = Path(sanitize_file_name(stem + _OUTPUT_ENDINGS[request.job] + suffix))
    call = call.with_arguments(**_convert_inputs(call, request.inputs, assets), output=output)
    if not request.timeline:
        return call
    if all(parameter.name != "otio" for parameter in call.parameters):
        raise SegueError(f"{request.job} writes no timeline. Reload the page.")
    return call.with_arguments(otio=output.with_suffix(".otio"))


def _list_options(job: str) -> dict[str, Parameter]:
    return {
        parameter.name: parameter
        for parameter in list_parameters(load_job(job))
        if not parameter.is_positional
        and parameter.option.role != "output"
        and parameter.name not in _EXCLUDED_OPTIONS
    }


def _get_option_type(parameter: Parameter) -> str:
    option = parameter.option
    name = "asset" if option.role else option.syntax or _SCALAR_TYPES[parameter.value_type]
    return _TYPE_OVERRIDES.get(parameter.name, name)


def _describe_option(parameter: Parameter) -> dict[str, Any]:
    option = parameter.option
    minimum, maximum = option.bounds or (0 if option.syntax == "time" else None, inf)
    return {
        "type": _get_option_type(parameter),
        "is_list": parameter.is_list,
        "default": parameter.default,
        "minimum": minimum,
        "maximum": None if maximum == inf else maximum,
        "choices": option.choices or None,
        "help": option.format_help(),
    }


def _convert_options(request: JobRequest, assets: AssetStore) -> dict[str, Any]:
    parameters, arguments = _list_options(request.job), {}
    if unknown_names := sorted(request.options.keys() - parameters.keys()):
        raise SegueError(f"{request.job} has no option {unknown_names[0]}. Reload the page.")
    for name, parameter in parameters.items():
        if (value := request.options.get(name)) is not None:
            arguments[name] = _convert_value(parameter, value, assets)
            parameter.check_value(arguments[name])
        elif parameter.is_required:
            raise SegueError(f"{request.job} needs the option {name}. Reload the page.")
    return arguments


def _convert_value(parameter: Parameter, value: Any, assets: AssetStore) -> Any:
    """Validate an option's JSON `value`, and return it as the command line would parse it."""
    type_name = _get_option_type(parameter)
    converters: dict[str, Callable[[Any], Any]] = {
        "asset": assets.resolve_path,
        "beats": assets.workspace.save_beats,
        "time": format_time,
        "span": _format_span,
    }
    convert = converters.get(type_name, lambda item: item)
    adapter = TypeAdapter(_JSON_TYPES[type_name])
    try:
        items = TypeAdapter(list[Any]).validate_python(value) if parameter.is_list else [value]
        arguments = [convert(adapter.validate_python(item)) for item in items]
    except ValidationError as error:
        raise SegueError(f"{parameter.name} is invalid. {error.errors()[0]['msg']}.") from error
    return arguments if parameter.is_list else arguments[0]


def _convert_inputs(call: JobCall, inputs: list[JobInput], assets: AssetStore) -> dict[str, Any]:
    parameters = [parameter for parameter in call.parameters if parameter.is_positional]
    if parameters[0].option.syntax != "take" and any(item.span for item in inputs):
        raise SegueError(f"{call.name} cannot trim its inputs. Reload the page.")
    paths = [
        f"{assets.resolve_path(item.file)}{f'@{_format_span(item.span)}' if item.span else ''}"
        for item in inputs
    ]
    if parameters[0].is_variadic:
        return {parameters[0].name: paths}
    if len(paths) != len(parameters):
        raise SegueError(f"{call.name} cannot take {len(paths)} inputs. Reload the page.")
    return {parameter.name: path for parameter, path in zip(parameters, paths, strict=True)}


def _format_span(span: SpanSeconds) -> str:
    return "-".join(map(format_time, span))
