"""`segue sync`, end to end."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import opentimelineio
import pytest

import segue
from segue.dance.beat_files import write_beats
from segue.dance.metrics import compute_alignment_score
from segue.media.audio import read_mono
from segue.media.frame import Frame
from segue.media.video import open_video
from segue.media.wav import write_mono_wav
from segue.media.writer import write_video
from segue.synthetic import Dance
from tests.dance.synthetic_tracks import (
    compute_nearest_distances,
    exclude_edge_times,
    write_keypoint_file,
)

SONG = Dance(bpm=126, first_beat_s=0.1, duration_s=12)
DANCE = Dance(bpm=100, duration_s=8, drift_s=0.1)


def write_wav_file(path, samples):
    write_mono_wav(path, [samples], 48_000)
    return path


def write_beat_file(path, times_s):
    write_beats(path, times_s)
    return path


def map_to_output(report, source_s):
    output_s, sources_s = np.array(report.time_map).T
    return np.interp(source_s, sources_s, output_s)


def write_moving_spot_video(path, *, fps, cut_s=np.inf):
    """Write 3 s of a spot at x = 20 + 90 px per second. From `cut_s` the top rows are bright."""
    ys, xs = np.mgrid[:64, :320]

    def create_frame(time):
        image = 40 + 180 * np.exp(-((xs - 20 - 90 * float(time)) ** 2 + (ys - 32) ** 2) / 72)
        image = np.where((ys < 16) & (time >= cut_s), 230, image)
        return Frame.from_rgb(np.dstack([image.astype(np.uint8)] * 3), time=time)

    write_video(
        path,
        (create_frame(Fraction(index, fps)) for index in range(3 * fps)),
        frame_rate=Fraction(fps),
        crf=8,
    )
    return path


def sync_moving_spot(directory, **options):
    source, output = (
        write_moving_spot_video(directory / "spot.mp4", **options),
        directory / "out.mp4",
    )
    accents = write_beat_file(directory / "accents.txt", [0.89, 1.63, 2.4])
    report = segue.sync(source, output, bpm=120, motion_beats=accents, crf=8)
    return report, [
        frame.to_rgb()[..., 1].astype(float) for frame in open_video(output).iter_frames()
    ]


@pytest.fixture(scope="module")
def song(tmp_path_factory):
    return write_wav_file(tmp_path_factory.mktemp("song") / "song.wav", SONG.sound())


@pytest.fixture(scope="module")
def keypoints(tmp_path_factory):
    return write_keypoint_file(tmp_path_factory.mktemp("dance") / "dance.npz", DANCE)


def test_sync_aligns_video_with_external_music(tmp_path, song):
    dance = replace(DANCE, duration_s=5, size=(256, 192))
    output, timeline = tmp_path / "out.mov", tmp_path / "out.otio"
    options = {"music": song, "music_start": 2, "span": "1-5", "report": tmp_path / "r.json"}
    report = segue.sync(dance.write(tmp_path / "dance.mp4"), output, otio=timeline, **options)
    beats_s = SONG.beats[(SONG.beats >= 2) & (SONG.beats <= 6)] - 2
    assert report.music_beats == pytest.approx(beats_s, abs=0.01)
    assert len(open_video(output)) == len(report.time_map) == 120
    assert report.time_map[0] == pytest.approx((0, 1), abs=0.2)
    assert json.loads(options["report"].read_text())["motion_beats"] == report.motion_beats
    assert (
        compute_alignment_score(
            beats_s, exclude_edge_times(segue.beats(output, tmp_path / "b.txt").motion_beats, 4)
        )
        > 0.85
    )

    samples = read_mono(output, sample_rate=48_000)
    assert np.abs(samples[:144_000] - SONG.sound()[96_000:240_000]).max() < 0.001
    assert np.abs(samples[-480:]).max() < 0.001, "the song fades out"
    markers = opentimelineio.adapters.read_from_file(str(timeline)).tracks.markers
    assert [marker.marked_range.start_time.to_seconds() for marker in markers] == pytest.approx(
        beats_s, abs=0.03
    )


@pytest.mark.parametrize(("fps", "frame_rate"), [(30, 30), (120, 60)])
def test_sync_renders_each_frame_at_time_map_position(tmp_path, fps, frame_rate):
    report, images = sync_moving_spot(tmp_path, fps=fps)
    weights = np.maximum(np.array(images) - 60, 0).sum(axis=1)
    rendered_s = (weights @ np.arange(320) / weights.sum(axis=1) - 20) / 90
    assert len(images) == 3 * frame_rate
    assert rendered_s == pytest.approx(np.array(report.time_map)[:, 1], abs=0.007)
    assert np.diff(rendered_s).min() > 0.4 / frame_rate, "no frame is repeated"
    assert (report.made_frames > 0) == (fps == 30)


def test_sync_never_blends_across_cut(tmp_path):
    report, images = sync_moving_spot(tmp_path, fps=30, cut_s=0.6)
    assert any(17.2 < 30 * source_s < 17.8 for _, source_s in report.time_map), (
        "a source time spans the cut"
    )
    assert compute_nearest_distances([40, 230], [image[:12].mean() for image in images]).max() < 4


@pytest.mark.parametrize("style", ["natural", "punch"])
def test_sync_aligns_true_accents_with_external_music(keypoints, song, style):
    report = segue.sync(keypoints, music=song, style=style)
    assert report.match == "accents"
    assert (
        compute_alignment_score(
            SONG.beats, map_to_output(report, exclude_edge_times(DANCE.accents, 8))
        )
        > 0.85
    )
    assert (report.slowest < 0.5 and report.fastest > 2) == (style == "punch")


@pytest.mark.parametrize(
    "timing_error", [{}, {"late_s": 0.12}, {"late_s": -0.06}, {"drift_s": 0.15}]
)
def test_sync_corrects_lag_and_drift(tmp_path, timing_error):
    dance = Dance(duration_s=12, **timing_error)
    beats = write_beat_file(tmp_path / "beats.txt", dance.beats)
    report = segue.sync(write_keypoint_file(tmp_path / "dance.npz", dance), beats=beats)
    assert (
        compute_nearest_distances(
            dance.beats, exclude_edge_times(map_to_output(report, dance.accents), 11.5)
        ).max()
        < 0.035
    )


def test_sync_barely_shifts_real_dance_that_is_on_beat(data, tmp_path):
    dance = next(data.glob("aist/motion/gHO*mHO0*.npz"))
    report = segue.sync(
        dance, beats=write_beat_file(tmp_path / "beats.txt", np.load(dance)["beats"])
    )
    assert report.match == "drift"
    assert np.sqrt(np.mean(np.diff(report.time_map) ** 2)) < 0.04


@pytest.mark.parametrize(
    "text",
    [
        "2.6\n1.1\n2.6\n\n",
        "1.100000\t1.100000\tclap\r\n2.600000\t2.600000\t\r\n",
        "\ufeffBeat;Time\n1;1,1\n2;0:02,6\n",
    ],
    ids=["edited", "audacity", "spreadsheet"],
)
def test_sync_aligns_edited_beat_file_at_offset(tmp_path, keypoints, text):
    (tmp_path / "accents.txt").write_bytes(text.encode())
    report = segue.sync(keypoints, bpm=120, motion_beats=tmp_path / "accents.txt", offset=0.05)
    assert report.motion_beats == [1.1, 2.6]
    assert map_to_output(report, [1.1, 2.6]) == pytest.approx([1.05, 2.55], abs=0.002)


def test_sync_warns_of_short_music_and_plots_every_match(tmp_path, keypoints, song):
    report = segue.sync(keypoints, music=song, music_start="0:07", report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "ends 3.0 s before the dance" in report.warnings[0]
    assert report.duration == pytest.approx(8)
    assert page.count('<path class="primary') == len(report.matches) > 4
    assert page.count('<path class="beat') == len(report.music_beats)
    assert page.count("<circle") == len(report.motion_beats)


def test_sync_reports_missing_dancer_beat_or_audio(tmp_path, song):
    video, output = write_moving_spot_video(tmp_path / "spot.mp4", fps=10), tmp_path / "out.mp4"
    noise = write_wav_file(tmp_path / "noise.wav", np.random.default_rng(0).normal(0, 0.1, 480_000))
    for music, message in [(song, "No dancer"), (noise, "No beat"), (None, "has no audio")]:
        with pytest.raises(segue.SegueError, match=message):
            segue.sync(video, output, music=music)
    assert not output.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"style": "wild"}, "Choose from: natural, punch"),
        ({"strength": 0.5}, "Add --style punch"),
        ({"style": "punch", "strength": float("nan")}, "Give 0 to 1"),
        ({"bpm": 0}, "Give 30 to 300"),
        ({"offset": 40}, "Give -1 to 1"),
        ({"music_start": 99}, "earlier --music-start"),
        ({"output": "out.mp4"}, "no video to retime"),
        ({"fps": 0}, "--fps 0 is out of range"),
    ],
)
def test_sync_rejects_invalid_options(keypoints, song, options, message):
    with pytest.raises(segue.SegueError, match=message):
        segue.sync(keypoints, music=song, **options)


def test_sync_rejects_beat_file_that_is_too_dense(tmp_path, keypoints):
    with pytest.raises(segue.SegueError, match="too close together"):
        segue.sync(keypoints, beats=write_beat_file(tmp_path / "beats.txt", np.arange(0, 8, 0.01)))
