"""The schema, validation and command line that the studio derives from job signatures."""

import json
import shlex
from contextlib import closing
from typing import Annotated

import pytest

from segue.core.errors import SegueError
from segue.jobs import options
from segue.jobs.command_line import parse_command
from segue.jobs.parameters import Option
from segue.studio.assets import AssetStore
from segue.studio.job_requests import JobRequest, build_call, build_schema
from segue.studio.media_info import MediaInfo
from segue.studio.workspace import Workspace


@pytest.fixture
def assets(tmp_path):
    with closing(Workspace(tmp_path / "workspace")) as workspace:
        yield AssetStore(workspace)


@pytest.fixture
def asset(assets):
    asset = assets.create_asset("it's a take.mp4")
    asset.media_info = MediaInfo(kind="video")
    assets.get_path(asset).touch()
    return asset


@pytest.fixture
def create_call(assets, asset):
    def create_call(job, options, *, spans=(None,), **fields):
        inputs = [{"file": asset.id, "span": span} for span in spans]
        return build_call(JobRequest(job=job, inputs=inputs, options=options, **fields), assets)

    return create_call


def test_new_job_option_appears_in_schema_validation_and_command(monkeypatch, create_call):
    def cut(
        video: options.VideoInput,
        output: options.VideoOutput,
        *,
        feather: Annotated[int, Option("Soften edges.", "PIXELS", bounds=(0, 9))] = 2,
    ): ...

    monkeypatch.setattr("segue.jobs.cut.cut", cut)
    assert build_schema()["cut"] == {
        "feather": {
            "type": "integer",
            "is_list": False,
            "default": 2,
            "minimum": 0,
            "maximum": 9,
            "choices": None,
            "help": "Soften edges. Range: 0 to 9.",
        }
    }
    assert "--feather 5" in create_call("cut", {"feather": 5}).format_command()
    with pytest.raises(SegueError, match="--feather 10 is out of range"):
        create_call("cut", {"feather": 10})


@pytest.mark.parametrize(
    ("job", "options", "fields"),
    [
        ("cut", {"remove": [[1, 1.5], [3, 4]], "slack": 0.5}, {"timeline": True}),
        ("join", {"overlap": True, "frames": 0}, {"spans": [(0, 1.5), None], "suffix": ".mkv"}),
        ("sync", {"beats": [1, 0.5], "music_start": 2.5, "span": [0, 4], "offset": -0.1}, {}),
        ("slots", {"at": [2, 4], "choose": "1,2,1"}, {"spans": [None, None]}),
        ("learn", {"minutes": 2.5}, {}),
        ("animate", {"still": True}, {"spans": [None, None]}),
    ],
)
def test_displayed_command_parses_to_same_arguments(create_call, job, options, fields):
    call = create_call(job, options, **fields)
    parsed = parse_command(shlex.split(call.format_command())[1:], [job])
    assert options.keys() < parsed.arguments.keys() == call.arguments.keys()
    assert json.dumps(parsed.arguments, default=str, sort_keys=True) == json.dumps(
        call.arguments, default=str, sort_keys=True
    )


def test_no_option_accepts_path_outside_workspace(create_call, tmp_path):
    outside_path = tmp_path / "outside.mp4"
    outside_path.touch()
    text_options = set()
    for job, schema in build_schema().items():
        required = {"span": [[0, 1]]} if job == "fill" else {}
        spans = [None, None] if job == "animate" else [None]
        create_call(job, required, spans=spans)
        for name in (*schema, "output", "report", "otio", "overwrite", "video", "takes"):
            try:
                create_call(job, required | {name: str(outside_path)}, spans=spans)
                text_options.add(name)
            except SegueError:
                pass
    assert text_options == {"source_name", "choose"}


@pytest.mark.parametrize(
    ("job", "options", "fields", "expected_message"),
    [
        ("batch", {}, {}, "job cannot be 'batch'"),
        ("cut", {"overlap": True}, {}, "cut has no option overlap"),
        ("cut", {"frames": 241}, {}, "--frames 241 is out of range"),
        ("cut", {"frames": 1.5}, {}, "frames is invalid"),
        ("cut", {"slack": float("nan")}, {}, "slack is invalid"),
        ("cut", {"remove": [1, 2]}, {}, "remove is invalid"),
        ("cut", {"performer": "00000000"}, {}, "no longer in the studio"),
        ("cut", {}, {"spans": [(0, 1)]}, "cut cannot trim its inputs"),
        ("cut", {}, {"spans": [None, None]}, "cut cannot take 2 inputs"),
        ("fill", {}, {}, "fill needs the option span"),
        ("sync", {"style": "jazz"}, {}, "--style cannot be 'jazz'"),
        ("sync", {"span": [[0, 1], [2, 3]]}, {}, "span is invalid"),
        ("learn", {}, {"timeline": True}, "learn writes no timeline"),
    ],
)
def test_invalid_request_is_rejected(create_call, job, options, fields, expected_message):
    with pytest.raises(SegueError, match=expected_message):
        create_call(job, options, **fields)
