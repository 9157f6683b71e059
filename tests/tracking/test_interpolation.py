import numpy as np
import pytest

from segue.tracking.interpolation import interpolate_static_pose
from segue.tracking.pose import Pose
from segue.tracking.roi import RotatedRoi
from tests.tracking.scenes import convert_to_frames


def create_pose(x):
    roi = RotatedRoi(100, 100, 200)
    return Pose(np.full((33, 2), float(x)), np.ones(33), 1, roi, np.ones((6, 4)), None)


def create_hand_image(x):
    image = np.full((200, 200, 3), 90, np.uint8)
    image[100:110, x : x + 10] = 150
    return image


def test_interpolate_static_pose_accepts_slow_linear_motion():
    first, second, _, last = convert_to_frames(map(create_hand_image, [100, 101, 102, 103]))
    pose = interpolate_static_pose(second, (first, create_pose(100)), (last, create_pose(103)))
    assert pose.points == pytest.approx(np.full((33, 2), 101))


def test_interpolate_static_pose_rejects_a_stroke_that_returns_to_its_start():
    first, middle, last = convert_to_frames(map(create_hand_image, [100, 108, 100]))
    pose = create_pose(100)
    assert interpolate_static_pose(middle, (first, pose), (last, pose)) is None
