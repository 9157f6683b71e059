import re
import shutil

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import segue
from segue.cli.app import build_app
from segue.demos.scenes import SAMPLE_INPUTS, SCENES
from segue.media.audio import list_audio_streams
from segue.media.video import open_video
from segue.synthetic import MarimbaTake
from tests.test_docs import ROOT, list_code_blocks, list_commands


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo") / "new" / "my@demo 1-2"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("segue.demos.runner.is_extra_installed", lambda extra: False)
        segue.demo(directory)
    return directory


def read_halves(video, frame_index):
    (frame,) = open_video(video).iter_frames([frame_index])
    return np.hsplit(frame.to_rgb(), 2)


def compute_error_fraction(image, expected):
    return np.mean(cv2.absdiff(image, expected).max(axis=2) > 40)


def test_page_shows_a_comparison_of_every_job_and_has_valid_links(directory):
    page = (directory / "index.html").read_text(encoding="utf-8")
    videos = re.findall(r'<video src="([^"]+)"', page)
    scenes = [scene for scene in SCENES if scene.name != "learn"]
    assert videos == [f"{scene.name}-compare.mp4" for scene in scenes]
    for scene, name in zip(scenes, videos, strict=True):
        video = open_video(directory / name)
        assert len(video) == len(open_video(directory / f"{scene.name}.mp4"))
        assert video.format.size in ((1280, 360), (1024, 512)) and list_audio_streams(video)
    assert all((directory / link).is_file() for link in re.findall(r'<a href="([^"]+)"', page))


def test_join_changes_fewer_pixels_than_the_hard_cut(directory):
    before, after = (
        read_halves(directory / "join-compare.mp4", frame_index) for frame_index in (71, 72)
    )
    assert compute_error_fraction(before[0], SAMPLE_INPUTS["take1.mp4"].picture(71 / 30)) < 0.002
    assert compute_error_fraction(after[0], SAMPLE_INPUTS["take2.mp4"].picture(72 / 30)) < 0.002
    assert compute_error_fraction(before[1], after[1]) < 0.6 * compute_error_fraction(
        before[0], after[0]
    )


def test_fill_removes_the_occlusion(directory):
    original, filled = read_halves(directory / "fill-compare.mp4", 51)
    expected = MarimbaTake(seed=SAMPLE_INPUTS["blocked.mp4"].seed).picture(51 / 30)
    assert (
        compute_error_fraction(filled, expected)
        < 0.05
        < 0.2
        < compute_error_fraction(original, expected)
    )


def test_track_matches_the_true_joints(directory):
    with np.load(directory / "track.npz") as track:
        names = list(track["joints"])
        errors = [
            np.linalg.norm(keypoints[names.index(name)] - expected)
            for time, keypoints in zip(track["times"], track["keypoints"], strict=True)
            for name, expected in SAMPLE_INPUTS["dance.mp4"].joints(time).items()
        ]
    assert np.median(errors) < 0.015 * 360


def test_sync_moves_accents_onto_beats(directory):
    dance, synced = SAMPLE_INPUTS["dance.mp4"], open_video(directory / "sync.mp4")
    assert min(dance.accents - dance.beats) > 0.07
    for beat, accent in zip(dance.beats[1:-1], dance.accents[1:-1], strict=True):
        (frame,) = synced.iter_frames([round(30 * beat)])
        accent_error, late_error = (
            compute_error_fraction(frame.to_rgb(), dance.picture(time)) for time in (accent, beat)
        )
        assert accent_error < late_error


def test_demo_refuses_to_overwrite(directory):
    with pytest.raises(segue.SegueError, match=r"index.html exists.*--overwrite"):
        segue.demo(directory)
    with pytest.raises(segue.SegueError, match=r"index.html could not be created"):
        segue.demo(directory / "index.html")


@pytest.mark.parametrize("name", ["bridges", "slots", "animate", "api", "demo", "sync"])
def test_documentation_examples_run_on_the_demo_inputs(directory, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for input_name in set(SAMPLE_INPUTS) & {file.name for file in directory.iterdir()}:
        shutil.copy(directory / input_name, input_name)
    shutil.copy("dance.mp4", "song.mp3")
    page, before = ROOT / "docs" / f"{name}.md", set(tmp_path.iterdir())
    for code in list_code_blocks(page, "python"):
        exec(code, {})
    for argv in list_commands(page) if name in ("bridges", "slots", "animate") else ():
        result = CliRunner().invoke(build_app(), argv)
        assert result.exit_code == 0, result.exception
    assert set(tmp_path.iterdir()) > before
