import numpy as np
import pytest

from segue.body.skeleton import BODY, BODY_25, COCO_17, get_body_indices, get_oks_sigmas
from segue.body.track import Track
from segue.tracking.filtering import compute_weighted_average, repair_swaps, smooth_keypoints

TIMES = np.arange(60) / 30
SIZE_PX = 400


def create_swaying_keypoints():
    """Return [T, 33, 3]: a horizontal oscillation, with left and right joints 80 px apart."""
    side = np.array([40 * (("left" in name) - ("right" in name)) for name in BODY])
    x = 200 + side + 30 * np.sin(3 * TIMES)[:, None]
    return np.stack(np.broadcast_arrays(x, 10.0 * (np.arange(33) + 1) // 20 * 20, 1.0), axis=2)


@pytest.mark.parametrize("frames", [slice(20, 21), slice(20, 28), slice(0, 2), slice(57, 60)])
@pytest.mark.parametrize(
    "names", [("knee", "ankle", "heel", "big_toe"), ("elbow", "wrist", "pinky", "index", "thumb")]
)
def test_repair_swaps_undoes_a_short_swap(names, frames):
    expected, joints = create_swaying_keypoints(), get_body_indices(*names)
    swapped = expected.copy()
    swapped[frames, joints] = expected[frames, np.reshape(joints, (-1, 2))[:, ::-1].ravel()]
    assert np.array_equal(repair_swaps(swapped, TIMES, BODY, SIZE_PX), expected)


@pytest.mark.parametrize("turns_hz", [0.25, 2, 4])
def test_repair_swaps_preserves_a_real_turn(turns_hz):
    values = create_swaying_keypoints()
    center_x = values[:, :1, 0]
    values[..., 0] = (
        center_x + (values[..., 0] - center_x) * np.cos(2 * np.pi * turns_hz * TIMES)[:, None]
    )
    assert np.array_equal(repair_swaps(values, TIMES, BODY, SIZE_PX), values)


def test_weighted_average_uses_confidence_as_weights():
    keypoints = np.array([0.0, 10, 40])[:, None, None]
    result = compute_weighted_average(keypoints, np.array([[1], [0.5], [0.5]]), radius=1)
    assert result.ravel() == pytest.approx([0, (0 + 5 + 20) / 2, 40])


def test_smooth_keypoints_removes_jitter_and_outliers_but_preserves_a_stroke():
    keypoints, confidence = np.zeros((60, 3, 2)), np.ones((60, 3))
    keypoints[:, 0] = np.random.default_rng(0).normal(size=(60, 2))
    keypoints[30, 1:, 0], confidence[30, 1] = 100, 0.02
    result = smooth_keypoints(keypoints, confidence, TIMES, SIZE_PX)
    assert result[:, 0].std() < 0.7 * keypoints[:, 0].std()
    assert result[30, 1, 0] < 2 and result[30, 2, 0] > 95


def test_track_view_maps_joints_to_other_skeletons():
    values = create_swaying_keypoints()
    values[:, BODY.index("left_hip"), 2] = 0.25
    track = Track(values[..., :2], values[..., 2], TIMES, BODY)
    coco, openpose = track.view(COCO_17), track.view(BODY_25)
    assert np.array_equal(coco.keypoints[:, [9, 16]], track.keypoints[:, [15, 28]])
    assert np.array_equal(openpose.keypoints[:, [4, 14, 24]], track.keypoints[:, [16, 27, 30]])
    assert openpose.keypoints[:, 1] == pytest.approx(track.keypoints[:, 11:13].mean(axis=1))
    assert (openpose.confidence[:, 8] == 0.25).all()
    assert not coco.view(["left_heel"]).confidence.any()
    assert get_oks_sigmas(COCO_17)[[0, 5, 11, 16]].tolist() == [0.026, 0.079, 0.107, 0.089]
