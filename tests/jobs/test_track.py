import json
import subprocess
import sys

import numpy as np
import pytest

import segue
from segue.body.files import read_keypoints
from segue.media.audio import read_mono
from segue.media.video import open_video
from segue.synthetic import Dance
from tests.tracking.scenes import MAX_ERROR, Dancer, render_images, write_scene_video

DANCERS = [Dancer(left=10), Dancer(left=215, seed=3, is_green=True)]


@pytest.fixture(scope="module")
def duo_video(tmp_path_factory):
    return write_scene_video(tmp_path_factory.mktemp("duo") / "duo.mp4", render_images(DANCERS, 8))


def test_track_command_writes_the_selected_person_with_empty_stderr(duo_video, tmp_path):
    output, report = tmp_path / "k.npz", tmp_path / "r.json"
    command = [sys.executable, "-m", "segue", "track", duo_video, "-o", output, "--person", "2"]
    process = subprocess.run([*command, "--report", report], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
    assert "person 2 of 2" in process.stdout
    with np.load(output) as arrays:
        assert (arrays["keypoints"].shape, arrays["confidence"].shape) == ((8, 33, 2), (8, 33))
        assert arrays["times"] == pytest.approx(np.arange(8) / 30)
        assert (arrays["format"], arrays["joints"][15]) == (1, "left_wrist")
    assert DANCERS[1].compute_errors(read_keypoints(output)[0]).max() < MAX_ERROR
    fields = json.loads(report.read_text())
    assert (fields["job"], fields["warnings"]) == ("track", [])
    assert fields["people"][0]["absent"] == []


@pytest.mark.parametrize("name", ["k.json", "frames"])
def test_track_writes_every_person_to_openpose_json(duo_video, tmp_path, name):
    segue.track(duo_video, tmp_path / name)
    report = segue.track(duo_video, tmp_path / name, overwrite=True)
    assert [entry.person for entry in report.people] == [1, 2]
    for dancer, track in zip(DANCERS, read_keypoints(tmp_path / name), strict=True):
        assert dancer.compute_errors(track).max() < MAX_ERROR
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_track_warns_when_it_selects_one_of_several_people(duo_video, tmp_path):
    assert "--person" in segue.track(duo_video, tmp_path / "k.npz").warnings[0]


def test_overlay_draws_limbs_and_preserves_background_and_audio(tmp_path):
    source, overlay = tmp_path / "dance.mp4", tmp_path / "overlay.mp4"
    Dance(duration_s=0.2, size=(480, 480)).write(source, fps=30)
    segue.track(source, tmp_path / "k.json", parts="face,hands", overlay=overlay)
    (person,) = json.loads((tmp_path / "k.json").read_text())["frames"][0]["people"]
    assert [len(values) for values in person.values()] == [1, 75, 210, 63, 63]
    before, after = (
        next(open_video(path).iter_frames()).to_rgb().astype(int) for path in (source, overlay)
    )
    x, y = (
        np.reshape(person["pose_keypoints_2d"], (25, 3))[[10, 11], :2].mean(0).round().astype(int)
    )
    assert after[y, x, 1] > before[y, x, 1] + 60
    assert np.abs(after - before)[:, :60].mean() < 2
    assert len(open_video(overlay)) == 6
    assert np.array_equal(*(read_mono(path, sample_rate=16000) for path in (source, overlay)))


def test_track_writes_zero_confidence_and_warns_for_an_empty_scene(tmp_path):
    empty = write_scene_video(tmp_path / "empty.mp4", render_images([], 5))
    assert "No person" in segue.track(empty, tmp_path / "k.npz").warnings[0]
    assert np.array_equal(np.load(tmp_path / "k.npz")["confidence"], np.zeros((5, 33)))


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("k.mp4", {}, "add --overlay"),
        ("k.npz", {"parts": "body,feet"}, "'feet' is not a part"),
        ("k.npz", {"person": 0}, "out of range"),
        ("k.json", {"person": 3}, "found 2"),
        ("k.npz", {"overlay": "o.gif"}, "cannot write"),
        ("existing.npz", {}, "exists"),
        (".", {"overwrite": True}, "other files"),
    ],
)
def test_track_writes_nothing_for_invalid_options(
    duo_video, tmp_path, monkeypatch, output, options, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "existing.npz").write_text("existing")
    with pytest.raises(segue.SegueError, match=message):
        segue.track(duo_video, output, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["existing"]
