"""`segue beats`, end to end."""

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import segue
from segue.audio.onsets import SAMPLE_RATE_HZ, find_onsets
from segue.media.audio import read_mono
from segue.media.video import open_video
from segue.synthetic import Dance
from tests.dance.synthetic_tracks import (
    compute_nearest_distances,
    exclude_edge_times,
    write_keypoint_file,
)

DANCE = Dance(duration_s=4, size=(320, 240), drift_s=0.1)


def test_beats_writes_times_plot_and_preview(tmp_path):
    video = DANCE.write(tmp_path / "dance.mp4", sample_rate=None)
    text, plot, preview = (tmp_path / name for name in ("beats.txt", "plot.svg", "preview.mp4"))
    report = segue.beats(video, text, plot=plot, preview=preview, span="0.5-4")
    beats_s = np.loadtxt(text)
    assert beats_s.tolist() == report.motion_beats
    assert compute_nearest_distances(DANCE.accents, beats_s).max() < 0.05
    assert len(beats_s) >= 5
    assert len(ElementTree.parse(plot).findall(".//{*}circle")) == len(beats_s)

    clicks_s = find_onsets(read_mono(preview, sample_rate=SAMPLE_RATE_HZ))
    assert clicks_s == pytest.approx(beats_s - 0.5, abs=0.005)
    is_flashing = [frame.to_rgb()[1, 100, 2] < 80 for frame in open_video(preview).iter_frames()]
    flashes_s = np.flatnonzero(np.diff(is_flashing, prepend=0) > 0) / 30
    assert flashes_s == pytest.approx(beats_s - 0.5, abs=0.0171)


def test_beats_command_reads_keypoints_without_importing_torch_or_librosa(tmp_path):
    dance = write_keypoint_file(tmp_path / "<b>&.npz", DANCE)
    command = [sys.executable, "-X", "importtime", "-m", "segue", "beats", dance, "-o", "beats.txt"]
    process = subprocess.run(
        [*command, "--report", "r.html"], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.returncode == 0
    assert not {"torch", "librosa"} & set(process.stderr.split())
    beats_s = exclude_edge_times(np.loadtxt(tmp_path / "beats.txt"), 4)
    assert beats_s == pytest.approx(exclude_edge_times(DANCE.accents, 4), abs=0.04)
    assert "&lt;b&gt;&amp;.npz" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("beats.mp4", {}, "plain text"),
        ("beats.txt", {"plot": "plot.png"}, r"\.svg"),
        ("beats.txt", {"preview": "preview.mp4"}, "no video to preview"),
        ("beats.txt", {"span": "1-1.5"}, "too short"),
        ("beats.txt", {"span": "2-9"}, "out of range"),
        ("beats.txt", {"person": 2}, "no person 2"),
    ],
)
def test_beats_rejects_invalid_options_without_writing(
    tmp_path, monkeypatch, output, options, message
):
    monkeypatch.chdir(tmp_path)
    dance = write_keypoint_file(tmp_path / "dance.npz", DANCE)
    with pytest.raises(segue.SegueError, match=message):
        segue.beats(dance, output, **options)
    assert list(tmp_path.iterdir()) == [dance]


def test_beats_rejects_stationary_person(tmp_path):
    keypoints = write_keypoint_file(tmp_path / "still.npz", DANCE, warp=np.zeros_like)
    with pytest.raises(segue.SegueError, match="moves enough"):
        segue.beats(keypoints, tmp_path / "beats.txt")
