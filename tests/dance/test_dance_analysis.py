"""Motion-beat detection with the bundled model, on dances whose accents are known."""

from dataclasses import replace

import numpy as np
import pytest

from segue.core.errors import SegueError
from segue.dance.analysis import DanceAnalysis
from segue.dance.detector import BeatDetector, pick_peaks
from segue.dance.metrics import compute_detection_scores
from segue.synthetic import Dance
from tests.dance.synthetic_tracks import (
    build_motion,
    build_track,
    compute_nearest_distances,
    exclude_edge_times,
)

DANCE = Dance(duration_s=8, drift_s=0.1, seed=3)


@pytest.fixture(scope="module")
def detector():
    return BeatDetector()


def detect_beats(tracks, detector):
    return DanceAnalysis(tracks, detector, end_s=tracks[0].times[-1]).beats_s


def assert_matches_accents(beats_s):
    assert compute_nearest_distances(DANCE.accents, exclude_edge_times(beats_s, 8)).max() < 0.04
    assert compute_detection_scores([exclude_edge_times(DANCE.accents, 8)], [beats_s]).recall > 0.8


@pytest.mark.parametrize("fps", [15, 24, 60, 240])
def test_analysis_detects_beats_at_any_frame_rate(fps, detector):
    assert_matches_accents(detect_beats([build_track(DANCE, fps=fps)], detector))


@pytest.mark.parametrize("joint_count", [13, 11])
def test_analysis_detects_beats_with_legs_or_hips_out_of_frame(joint_count, detector):
    track = build_track(DANCE, visible_joint_count=joint_count)
    assert_matches_accents(detect_beats([track], detector))


def test_analysis_is_invariant_to_scale_and_translation(detector):
    track = build_track(DANCE)
    transformed = replace(track, keypoints=track.keypoints / 7 + 300)
    expected_s = detect_beats([track], detector)
    assert detect_beats([transformed], detector) == pytest.approx(expected_s, abs=0.001)


def test_analysis_suppresses_small_bystander(detector):
    bystander = build_track(replace(DANCE, late_s=0.27))
    bystander = replace(bystander, keypoints=bystander.keypoints / 4)
    assert_matches_accents(detect_beats([bystander, build_track(DANCE)], detector))


def test_analysis_combines_dancers_who_alternate(detector):
    first = build_track(DANCE, warp=lambda times: np.minimum(times, DANCE.accents[6]))
    second = build_track(DANCE, warp=lambda times: np.maximum(times, DANCE.accents[6]))
    assert_matches_accents(detect_beats([first, second], detector))


def test_analysis_ignores_displacement_at_shot_change(detector):
    track = build_track(DANCE)
    keypoints = np.where(track.times[:, None, None] < 4, track.keypoints, 2 * track.keypoints + 900)
    cut_track = replace(track, keypoints=keypoints, cuts=np.array([4.0]))
    speed = DanceAnalysis([cut_track], detector, end_s=7.9).speed
    expected = DanceAnalysis([track], detector, end_s=7.9).speed
    assert speed.max() == pytest.approx(expected.max(), rel=0.05)


def test_analysis_detects_no_beats_for_stationary_person(detector):
    track = build_track(DANCE, warp=np.zeros_like)
    jitter = np.random.default_rng(0).normal(0, 0.4, track.keypoints.shape)
    assert not len(detect_beats([replace(track, keypoints=track.keypoints + jitter)], detector))


def test_detector_output_is_independent_of_chunk_size(detector, monkeypatch):
    motion = build_motion(DANCE)
    expected = detector.predict_confidence(motion)
    monkeypatch.setattr("segue.dance.detector._CHUNK_FRAMES", 64)
    assert detector.predict_confidence(motion) == pytest.approx(expected, abs=1e-4)


def test_detector_rejects_file_that_is_not_a_model(tmp_path):
    (tmp_path / "notes.onnx").write_text("not a model")
    with pytest.raises(SegueError, match="not an ONNX model"):
        BeatDetector(tmp_path / "notes.onnx")


def test_pick_peaks_keeps_higher_of_close_peaks_and_interpolates_time():
    times = np.arange(240) / 60
    peaks = [(1.005, 0.9), (1.2, 0.8), (2.0, 0.3), (3.0, 0.7)]
    signal = sum(height * np.exp(-(((times - time_s) / 0.04) ** 2)) for time_s, height in peaks)
    assert pick_peaks(signal, min_height=0.5)[0] == pytest.approx([1.005, 3.0], abs=0.001)


def test_pick_peaks_times_plateau_by_leading_edge():
    times_s, heights = pick_peaks(np.array([0, 0, 1, 1, 1, 1, 0.0]), min_height=0.5)
    assert (times_s.tolist(), heights.tolist()) == ([2.5 / 60], [1])
