"""Reading, labeling and augmenting training dances."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from segue.core.errors import SegueError
from segue.dance.training.augmentation import recompose_key_poses, sample_excerpt
from segue.dance.training.dataset import read_dances
from segue.dance.training.labels import LabeledMotion, label_dance
from segue.dance.training.safe_pickle import read_pickled_arrays
from segue.synthetic import Dance
from tests.dance.synthetic_tracks import (
    build_motion,
    build_track,
    exclude_edge_times,
    write_keypoint_file,
)

DANCE = Dance(duration_s=4, bpm=100, first_beat_s=0, late_s=0.1, size=(320, 240))


def assert_labels_match_accents(recording, rule="beats"):
    labels_s = exclude_edge_times(label_dance(recording, rule).beats_s, 4)
    assert labels_s == pytest.approx(exclude_edge_times(DANCE.accents, 4), abs=0.05)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("order", ["C", "F"])
def test_read_pickled_arrays_preserves_values(tmp_path, protocol, order):
    array = np.arange(24, dtype=">f4").reshape(2, 3, 4).copy(order)
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"points": array, "note": "hi"}, protocol))
    assert read_pickled_arrays(tmp_path / "a.pkl")["points"].tolist() == array.tolist()


def test_read_pickled_arrays_rejects_callable_without_running_it(tmp_path):
    class FileCreator:
        def __reduce__(self):
            return Path.touch, (tmp_path / "executed",)

    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"points": FileCreator()}))
    with pytest.raises(SegueError, match="would run pathlib"):
        read_pickled_arrays(tmp_path / "a.pkl")
    assert not (tmp_path / "executed").exists()


@pytest.mark.parametrize("key", ["keypoints2d", "keypoints3d"])
def test_read_dances_reads_aist_layout_and_ignore_list(tmp_path, key):
    points = np.dstack([build_track(DANCE, fps=60).keypoints, np.ones((240, 17))])
    points[100] = np.nan
    content = {key: np.stack([points] * 9) if key == "keypoints2d" else points * [1, -1, 1]}
    (tmp_path / key).mkdir()
    for name in ("gBR_sBM_cAll_d04_mBR2_ch01", "gBR_sBM_cAll_d05_mBR2_ch02"):
        (tmp_path / key / f"{name}.pkl").write_bytes(pickle.dumps(content))
    (tmp_path / "ignore_list.txt").write_text("gBR_sBM_cAll_d05_mBR2_ch02\n")
    (recording,) = read_dances(tmp_path)
    assert recording.dancer == "d04"
    assert recording.motion.points[0, 0, 1] < recording.motion.points[0, 15, 1], "y points down"
    assert_labels_match_accents(recording)


def test_read_dances_labels_video_from_its_audio(tmp_path):
    DANCE.write(tmp_path / "Ana.mp4")
    (recording,) = read_dances(tmp_path)
    assert_labels_match_accents(recording, "beats")
    assert_labels_match_accents(recording, "onsets")
    assert label_dance(recording, "music").beats_s == pytest.approx(DANCE.beats, abs=0.01)


def test_read_dances_rejects_directory_without_dances_or_beats(tmp_path):
    with pytest.raises(SegueError, match="contains no dances"):
        read_dances(tmp_path)
    write_keypoint_file(tmp_path / "a.npz", DANCE)
    with pytest.raises(SegueError, match="no array named beats"):
        read_dances(tmp_path)


@pytest.mark.parametrize("augment", [sample_excerpt, recompose_key_poses])
def test_augmentation_keeps_labels_on_speed_minima(augment):
    dance = Dance(duration_s=8)
    labeled = LabeledMotion(build_motion(dance, fps=60), dance.accents)
    for seed in range(5):
        example = augment(labeled, 4, np.random.default_rng(seed))
        speed = example.motion.compute_speed(smoothing_s=0.001)
        speed_at_labels = np.interp(example.beats_s, example.motion.times, speed)
        assert speed_at_labels.mean() < 0.25 * speed.mean()
