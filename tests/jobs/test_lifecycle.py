"""The job framework, on a job that is declared here and nowhere else."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import pytest
from typer.testing import CliRunner

import segue
from segue.batching.execution import execute_job
from segue.batching.specs import JobSpec
from segue.cli.app import build_app
from segue.core.files import PathLike, write_text
from segue.jobs.call import JobCall
from segue.jobs.command_line import parse_command
from segue.jobs.lifecycle import JobResult, define_job
from segue.jobs.options import Overwrite, ReportOutput
from segue.jobs.parameters import Input, Option, Output, list_parameters
from segue.jobs.registry import JOB_MODULES, load_job
from segue.reports.models import Report


@define_job
def repeat(
    source: Annotated[PathLike, Input("The text to repeat.", "TEXT")],
    output: Annotated[PathLike, Output("The copy.", suffixes=(".txt",))],
    *,
    copy_count: Annotated[int, Option("How often.", bounds=(1, 9))] = 2,
    report: ReportOutput = None,
    overwrite: Overwrite = False,
    before_write=lambda: None,
) -> JobResult[Report]:
    """Repeat a text."""
    before_write()
    write_text(output, Path(source).read_text() * copy_count)
    return JobResult(Report(job="repeat", inputs=[str(source)], output=str(output)))


@pytest.fixture(autouse=True)
def registered_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(JOB_MODULES, "repeat", __name__)
    Path("in.txt").write_text("ab")


def test_option_in_a_signature_reaches_help_and_the_cli():
    assert "copy_count: How often. Range: 1 to 9." in repeat.__doc__
    runner, app = CliRunner(), build_app()
    help_text = runner.invoke(app, ["repeat", "--help"], env={"COLUMNS": "120"}).stdout
    assert "How often. Range: 1 to 9." in help_text and "before" not in help_text
    result = runner.invoke(app, "repeat in.txt -o out.txt --copy-count 3 --report out.json")
    assert result.exit_code == 0 and Path("out.txt").read_text() == "ababab"
    assert json.loads(Path("out.json").read_text())["output"] == "out.txt"


def test_option_in_a_signature_reaches_batch(tmp_path):
    argv = ["repeat", "in.txt", "--copy-count", "3", "-o", "out.txt"]
    spec = JobSpec.from_argv(argv, overwrite=False)
    assert (spec.inputs, spec.outputs) == ([Path("in.txt")], [Path("out.txt")])
    assert [execute_job(spec, tmp_path)["status"] for _ in range(2)] == ["done", "skipped"]
    assert Path("out.txt").read_text() == "ababab"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"copy_count": 10}, "--copy-count 10 is out of range. Give 1 to 9."),
        ({"source": "missing.txt"}, "no file missing.txt"),
        ({"output": "out.csv"}, "End its name in .txt"),
        ({"output": "in.txt", "overwrite": True}, "also an input"),
        ({"report": "missing/out.json"}, "no directory missing"),
    ],
)
def test_invalid_argument_is_rejected_before_the_body_runs(arguments, message):
    with pytest.raises(segue.SegueError, match=message):
        repeat(**{"source": "in.txt", "output": "out.txt"} | arguments, before_write=pytest.fail)


@pytest.mark.parametrize("name", ["out.txt", "out.json"])
def test_file_created_during_the_job_is_preserved_and_nothing_is_written(name):
    with pytest.raises(segue.SegueError, match=f"{name} exists"):
        repeat("in.txt", "out.txt", report="out.json", before_write=Path(name).touch)
    assert {path.name for path in Path().iterdir()} == {"in.txt", name}
    assert Path(name).read_text() == ""


@pytest.mark.parametrize("name", list(JOB_MODULES))
def test_displayed_command_parses_to_the_same_call(name):
    function, arguments = load_job(name), {}
    for parameter in list_parameters(function):
        option = parameter.option
        samples = {bool: not parameter.default, int: 7, float: 0.5, Path: Path("a 'b'")}
        text = {"span": "1-2", "time": "1:02"}.get(option.syntax, "x y")
        value = samples.get(parameter.value_type, option.choices[-1] if option.choices else text)
        arguments[parameter.name] = [value, value] if parameter.is_list else value
    call = JobCall(function, arguments)
    assert parse_command(shlex.split(call.format_command())[1:], JOB_MODULES) == call
