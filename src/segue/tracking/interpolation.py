"""Pose interpolation between key frames, which skips inference for a nearly static person."""

from dataclasses import replace

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.media.frame import Frame
from segue.tracking.pose import Pose
from segue.tracking.roi import RotatedRoi, get_pixel_scale

_MAX_DISPLACEMENT_FRACTION = 0.035
"""As a fraction of the ROI's side."""
_MAX_RESIDUAL_LEVELS = 12
_THUMBNAIL_SIZE = 48


def interpolate_static_pose(
    frame: Frame, before: tuple[Frame, Pose], after: tuple[Frame, Pose]
) -> Pose | None:
    """Interpolate the pose in `frame`, or return None unless the motion is slow and linear.

    A stroke that returns to its start leaves the two poses equal, so `frame` must also match the
    linear blend of the two key frames.
    """
    (first_frame, first), (last_frame, last) = before, after
    confidence = np.maximum(first.confidence, last.confidence)
    displacement = np.hypot(*(last.points - first.points).T) * confidence
    if displacement.max() > _MAX_DISPLACEMENT_FRACTION * first.roi.side:
        return None
    weight = float((frame.time - first_frame.time) / (last_frame.time - first_frame.time))
    start, current, end = (_sample_luma(f, first.roi) for f in (first_frame, frame, last_frame))
    if np.abs(start + weight * (end - start) - current).max() > _MAX_RESIDUAL_LEVELS:
        return None
    points = first.points + weight * (last.points - first.points)
    confidence = first.confidence + weight * (last.confidence - first.confidence)
    return replace(first, points=points, confidence=confidence)


def _sample_luma(frame: Frame, roi: RotatedRoi) -> Array:
    """Return the luma of `roi` in 8-bit levels, with pixels about as wide as a wrist."""
    size = 4 * _THUMBNAIL_SIZE
    affine = roi.compute_affine(size) / get_pixel_scale(frame)[:, None]
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    luma = cv2.warpAffine(frame.planes[0], affine, (size, size), flags=flags)
    thumbnail = cv2.resize(luma, (_THUMBNAIL_SIZE,) * 2, interpolation=cv2.INTER_AREA)
    return thumbnail / frame.format.depth_scale
