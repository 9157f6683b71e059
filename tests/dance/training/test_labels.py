"""The rules that label motion beats."""

import numpy as np
import pytest

from segue.dance.training.labels import find_coarse_valleys, pick_valleys, select_valleys_near_music
from segue.synthetic import Dance
from tests.dance.synthetic_tracks import build_motion, compute_nearest_distances, exclude_edge_times


def create_speed(depth_by_index):
    speed = np.full(200, 10.0)
    speed[list(depth_by_index)] -= list(depth_by_index.values())
    return speed


def test_pick_valleys_requires_minimum_depth():
    assert pick_valleys(create_speed({50: 3, 100: 0.5}), depth=1).tolist() == [50]


def test_pick_valleys_requires_local_minimum():
    assert pick_valleys(create_speed({50: 3, 51: 5}), depth=1).tolist() == [51]


@pytest.mark.parametrize(("index", "expected"), [(70, [50]), (71, [50, 71])])
def test_pick_valleys_requires_gap_of_more_than_20_frames(index, expected):
    assert pick_valleys(create_speed({50: 3, index: 5}), depth=1).tolist() == expected


def test_select_valleys_keeps_nearest_within_250_ms():
    valleys_s, music_s = np.array([0.8, 1.1, 2.3, 3.24]), np.array([1.0, 1.05, 2.0, 3.0])
    assert select_valleys_near_music(valleys_s, music_s).tolist() == [1.1, 3.24]
    assert not len(select_valleys_near_music(valleys_s, np.zeros(0)))
    assert not len(select_valleys_near_music(np.zeros(0), np.ones(1)))


@pytest.mark.parametrize(("fps", "size"), [(24, (320, 180)), (240, (3840, 2160))])
def test_coarse_valleys_match_accents_at_any_frame_rate_and_size(fps, size):
    dance = Dance(duration_s=5, size=size)
    valleys_s = exclude_edge_times(find_coarse_valleys(build_motion(dance, fps=fps)), 5)
    assert len(valleys_s) == len(exclude_edge_times(dance.accents, 5))
    assert compute_nearest_distances(dance.accents, valleys_s).max() < 0.03
