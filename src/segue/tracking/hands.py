"""Hand landmark estimation, initialized from a body pose."""

import math

from segue.body.skeleton import get_body_indices
from segue.core.arrays import Array
from segue.media.frame import Frame
from segue.tracking.models import TrackingModels
from segue.tracking.pose import Pose
from segue.tracking.roi import RotatedRoi

_MIN_ROI_PX = 32
_INPUT_SIZE = 224
_MIDDLE_KNUCKLE = 9


def estimate_hand(
    frame: Frame, pose: Pose, side: str, models: TrackingModels
) -> tuple[Array, float] | None:
    """Return landmarks [21, 2] in square pixels and a confidence (0-1), or None if occluded.

    `side` is "left" or "right".
    """
    joints = get_body_indices(f"{side}_wrist", f"{side}_index", f"{side}_pinky")
    wrist, index_finger, pinky = pose.points[joints]
    knuckles = (2 * index_finger + pinky) / 3
    # The lower bound handles a foreshortened hand.
    side_px = max(4 * math.dist(wrist, knuckles), 0.16 * pose.roi.side)
    if pose.confidence[joints[0]] < 0.2 or side_px < _MIN_ROI_PX:
        return None
    roi = RotatedRoi.from_center(knuckles, side_px, RotatedRoi.from_axis(wrist, knuckles).angle)
    # The first pass has an approximate ROI, so its threshold is lower.
    for min_presence in (0.1, 0.5):
        landmarks, presence = models.hand(roi.crop_frame(frame, _INPUT_SIZE, repeat_edge=True))
        if presence[0] < min_presence:
            return None
        points = roi.map_to_image(landmarks.reshape(-1, 3)[:, :2], _INPUT_SIZE)
        angle = RotatedRoi.from_axis(points[0], points[_MIDDLE_KNUCKLE]).angle
        roi = RotatedRoi.from_points(points, angle, margin=2)
    (opposite,) = pose.points[get_body_indices("right_wrist" if side == "left" else "left_wrist")]
    wrist_error = math.dist(points[0], wrist)
    if wrist_error > 0.35 * side_px or wrist_error > 2 * math.dist(points[0], opposite):
        return None
    return points, float(presence[0])
