"""Bridge lengths and windows, and the pose similarity that chooses them."""

from fractions import Fraction
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segue.body.skeleton import BODY
from segue.bridging.edit_points import build_edit_points, choose_bridge_lengths
from segue.bridging.poses import compute_oks, compute_pose_similarity


@pytest.mark.parametrize(
    ("similarity", "frame_rate", "length"),
    [
        (0.95, 30, 9),
        (0.8, 30, 13),
        (0.3, 30, 17),
        (0.3, Fraction(30000, 1001), 17),
        (0.8, 60, 27),
        (0.95, 24, 7),
    ],
)
def test_choose_bridge_lengths_grows_as_similarity_falls(similarity, frame_rate, length):
    assert choose_bridge_lengths(similarity, Fraction(frame_rate))[0] == length


@given(st.sets(st.integers(1, 59), min_size=1), st.integers(1, 40))
def test_windows_are_disjoint_and_bounded_by_source_frames(cuts, length):
    edit = SimpleNamespace(
        frames=range(60), times=[Fraction(index, 30) for index in range(61)], frame_rate=30
    )
    points = build_edit_points(edit, [range(cut, cut) for cut in sorted(cuts)])
    windows = [point.get_window_range(length) for point in points]
    assert all(w.start <= cut <= w.stop for w, cut in zip(windows, sorted(cuts), strict=True))
    assert windows[0].start >= 1
    assert windows[-1].stop <= 59
    assert all(first.stop < second.start for first, second in pairwise(windows))


def create_pose(x=0.0):
    pose = np.ones((len(BODY), 3))
    pose[:, :2] = np.random.default_rng(0).uniform(0, 100, (len(BODY), 2)) + np.array([x, 0])
    return pose


def test_oks_falls_from_one_with_distance_and_is_scale_invariant():
    scores = [compute_oks(create_pose(), create_pose(x)) for x in (0, 5, 20, 500)]
    assert scores[0] == 1 > scores[1] > scores[2] > scores[3] == pytest.approx(0)
    assert compute_oks(create_pose() * [3, 3, 1], create_pose(20) * [3, 3, 1]) == pytest.approx(
        scores[2]
    )


def test_pose_similarity_weights_frames_near_cut_and_takes_least_similar_person():
    static = np.array([[create_pose(), create_pose(300)]] * 10)
    near, far = static.copy(), static.copy()
    near[:2, 1, :, 0] += 500
    far[-2:, 1, :, 0] += 500
    assert (
        compute_pose_similarity(static, near)
        < 0.6
        < 0.95
        < compute_pose_similarity(static, far)
        < 1
    )
    assert compute_pose_similarity(static[:, :0], static[:, :0]) == 0
