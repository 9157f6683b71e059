"""Invalid input and missing extras raise one clear error, and no file is overwritten implicitly."""

import io
import json
import zipfile

import numpy as np
import pytest

import segue
from segue.body.files import read_keypoints
from tests.cli.subprocesses import run_cli
from tests.media.fixtures import create_numbered_images, write_test_video

WITHOUT_OTIO = "import sys; sys.modules['opentimelineio'] = None"


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_corrupt_npz_is_read_or_raises_segue_error(tmp_path, save):
    file = io.BytesIO()
    save(file, keypoints=np.ones((2, 17, 2), np.float16), fps=30)
    error_count = 0
    for offset in range(file.tell()):
        for mask in (0x01, 0xFF):
            content = bytearray(file.getvalue())
            content[offset] ^= mask
            (tmp_path / "a.npz").write_bytes(content)
            try:
                read_keypoints(tmp_path / "a.npz")
            except segue.SegueError:
                error_count += 1
    assert error_count > file.tell()


@pytest.mark.parametrize("header", [b"{'descr': '<f4', (", b"{'shape': (1e999,)}", b"\0"])
def test_npz_with_a_malformed_header_is_rejected(tmp_path, header):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr(
            "keypoints.npy", b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header
        )
    with pytest.raises(segue.SegueError, match=r"not a valid \.npz"):
        segue.beats(tmp_path / "a.npz", tmp_path / "beats.txt")


@pytest.mark.parametrize("box_only", [{}, {"keypoints": []}, {"keypoints": None}])
def test_coco_annotation_without_keypoints_is_skipped(tmp_path, box_only):
    people = [{"image_id": index, "keypoints": [10, 20, 2] * 17} for index in range(3)]
    annotations = [{"image_id": 1, "bbox": [0, 0, 9, 9], **box_only}, *people]
    (tmp_path / "a.json").write_text(json.dumps({"annotations": annotations}))
    (track,) = read_keypoints(tmp_path / "a.json", fps=30)
    assert track.keypoints.tolist() == [[[10, 20]] * 17] * 3


@pytest.mark.parametrize("job", [segue.join, segue.slots, segue.learn])
@pytest.mark.parametrize("take", [("a.mp4", 1, 2), ("a.mp4", (1, 2)), [("a.mp4", "1-2")], None, 7])
def test_take_that_is_not_a_path_is_rejected(tmp_path, job, take):
    with pytest.raises(segue.SegueError, match=r"take\.mp4@12-40\.5"):
        job(take, "b.mp4", output=tmp_path / "out.mp4")


def test_dry_run_does_not_overwrite_an_implicit_output(tmp_path):
    source = write_test_video(tmp_path / "a.mp4", create_numbered_images(30))
    (tmp_path / "talk.csv").write_text("grades")
    options = {"remove": "0-0.5", "dry_run": True, "overwrite": True}
    with pytest.raises(segue.SegueError, match=r"talk\.csv, which exists"):
        segue.cut(source, tmp_path / "talk.mp4", **options)
    assert (tmp_path / "talk.csv").read_text() == "grades"
    assert segue.cut(source, tmp_path / "talk.csv", **options).removed == [(0, 0.5)]


def test_batch_tracks_the_implicit_output_of_a_dry_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_test_video(tmp_path / "a.mp4", create_numbered_images(30))
    (tmp_path / "jobs.txt").write_text(
        "cut a.mp4 --edits a-cuts.csv --frames 0 -o out.mp4\n"
        "cut a.mp4 --remove 0-0.5 --dry-run\n"
        "cut a.mp4 --remove 0-0.5 --dry-run -o b.mp4\n"
    )
    assert [job.status for job in segue.batch("jobs.txt").jobs] == ["done"] * 3
    assert [job.status for job in segue.batch("jobs.txt").jobs] == ["skipped"] * 3


def test_slots_report_handles_a_take_with_a_missing_section(tmp_path):
    takes = [
        write_test_video(tmp_path / f"{count}.mp4", create_numbered_images(count))
        for count in (90, 40, 89)
    ]
    options = {"at": "1,2", "in_step": True, "frames": 0, "report": tmp_path / "slots.html"}
    report = segue.slots(takes, output=tmp_path / "page", **options)
    assert report.sections[2].takes[1] is None
    assert "colspan" in (tmp_path / "slots.html").read_text()


@pytest.mark.parametrize("option", ["--remove 0-1 --otio a.otio", "--edits edit.otio"])
def test_missing_timeline_extra_reports_the_install_command(tmp_path, monkeypatch, option):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edit.otio").write_text('{"OTIO_SCHEMA": "Timeline.1"}')
    (tmp_path / "never-opened.mp4").write_text("not a video")
    process = run_cli(f"cut never-opened.mp4 {option} -o out.mp4", setup_code=WITHOUT_OTIO)
    assert process.returncode == 2 and "'.[timeline]'" in process.stderr


def test_dir_lists_every_job():
    assert {"cut", "join", "fill", "sync", "SegueError"} <= set(segue.__all__) <= set(dir(segue))
