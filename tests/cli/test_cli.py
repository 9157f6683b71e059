import json
import signal
import sys

import pytest

from segue.cli.app import main
from tests.cli.subprocesses import run_cli
from tests.media.fixtures import (
    AudioFixture,
    create_noise,
    create_numbered_images,
    read_frame_indices,
    write_test_video,
)


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_test_video(
        tmp_path / "a.mov",
        create_numbered_images(30),
        audio_streams=[AudioFixture(create_noise(1))],
    )
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.mp4").write_text("Not a video.")
    return tmp_path


@pytest.fixture
def run_command(directory, monkeypatch, capsys):
    """Run a command in this process, and return its exit status, stdout and stderr."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run_command(command):
        monkeypatch.setattr(sys, "argv", ["segue", *command.split()])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run_command


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_job_prints_a_summary_and_writes_its_report(run_command, directory):
    status, stdout, stderr = run_command(
        "cut a.mov --remove 0.1-0.5 --frames 0 -o b.mp4 --report b.json"
    )
    assert (status, stderr) == (0, "")
    assert stdout.startswith("Wrote b.mp4: 0.60 s, 0 bridges, 1 hard cut.")
    report = json.loads((directory / "b.json").read_text())
    assert (report["job"], report["inputs"], report["output"]) == ("cut", ["a.mov"], "b.mp4")
    assert (report["format"], report["warnings"]) == (1, [])
    assert [(b["start"], b["end"], b["method"]) for b in report["bridges"]] == [(0.1, 0.1, "cut")]


def test_quiet_prints_nothing_and_overwrite_replaces(run_command, directory):
    assert run_command("join a.mov@0-0.1 a.mov@0.9-1 --frames 0 -o notes.mp4 -q --overwrite") == (
        0,
        "",
        "",
    )
    assert read_frame_indices(directory / "notes.mp4") == [0, 1, 2, 27, 28, 29]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("join a.mov missing.mp4 -o b.mp4", "no file missing.mp4"),
        ("join a.mov missing.mp4@1-2 -o b.mp4", "no file missing.mp4."),
        ("join a.mov empty.mp4 -o b.mp4", "is empty"),
        ("join a.mov notes.mp4 -o b.mp4", "not a video"),
        ("join a.mov . -o b.mp4", "is a directory"),
        ("join a.mov -o b.mp4", "two takes"),
        ("join a.mov a.mov@0.5 -o b.mp4", "not a span"),
        ("join a.mov a.mov@3-4 -o b.mp4", "lasts 1 s"),
        ("join a.mov a.mov -o notes.mp4", "exists"),
        ("join a.mov@0-1 a.mov@0-1 -o a.mov --overwrite", "also an input"),
        ("join a.mov a.mov -o b.gif", "cannot write"),
        ("join a.mov a.mov -o nowhere/b.mp4", "no directory"),
        ("join a.mov a.mov -o b.mp4 --report b.pdf", ".json or .html"),
        ("join a.mov a.mov -o b.mp4 --crf 52", "out of range"),
        ("join a.mov a.mov -o b.mp4 --frames -1", "out of range"),
        ("join a.mov a.mov -o b.mp4 --slack nan", "out of range"),
        ("cut a.mov -o b.mp4", "nothing to remove"),
        ("cut a.mov --remove 0-0.5", "no output"),
        ("cut a.mov --remove 0.5-0.2 -o b.mp4", "backwards"),
        ("cut a.mov --remove 0.5-9 -o b.mp4", "lasts 1 s"),
        ("cut a.mov --remove 0.2 --remove 0.5 -o b.mp4", "not a span"),
        ("cut a.mov --remove 0.11-0.12 -o b.mp4", "holds no frame"),
        ("cut a.mov --remove 0-0.5 --remove 0.5-1 -o b.mp4", "the whole"),
        ("cut a.mov --remove 0-0.5 --min-pause 1 -o b.mp4", "--silences"),
        ("fill a.mov --span 0-1 -o b.mp4", "too much"),
        ("fill a.mov --span soon-later -o b.mp4", "not a time"),
    ],
)
def test_invalid_input_prints_one_error_and_changes_no_file(
    run_command, directory, command, message
):
    before = read_files(directory)
    status, stdout, stderr = run_command(command)
    assert (status, stdout, stderr.count("\n")) == (2, "", 1)
    assert message in stderr
    assert read_files(directory) == before


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_signal_leaves_no_partial_file(directory, name):
    before = read_files(directory)
    stop_while_rendering = f"""
import signal
from segue.core.progress import listening
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
listener = listening(lambda stage, done, _: done == 55 and signal.raise_signal(signal.{name}))
listener.__enter__()
"""
    result = run_cli(
        "join a.mov a.mov --frames 0 -o notes.mp4 --overwrite", setup_code=stop_while_rendering
    )
    assert (result.returncode, result.stderr.strip()) == (128 + signal.Signals[name], "")
    assert read_files(directory) == before


@pytest.mark.parametrize(("output", "size_limit"), [("b.mov", 100_000), ("b.mkv", 20_000)])
def test_full_disk_leaves_no_partial_file(directory, output, size_limit):
    before = read_files(directory)
    setup_code = (
        f"import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, ({size_limit}, {size_limit}))"
    )
    result = run_cli(
        f"join a.mov a.mov --frames 0 -o {output}",
        setup_code=setup_code,
    )
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert f"{output} could not be written" in result.stderr
    assert read_files(directory) == before


def test_help_imports_no_heavy_module():
    setup_code = "import atexit, sys\natexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    result = run_cli("--help", setup_code=setup_code)
    assert all(job in result.stdout for job in ("join", "cut", "fill"))
    assert not {"av", "cv2", "numpy", "pydantic", "scipy", "torch"} & set(result.stderr.split())
