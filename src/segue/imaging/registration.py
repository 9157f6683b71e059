"""Estimating and applying changes of exposure, white balance and camera position."""

from dataclasses import dataclass

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.filters import blur_image, compute_difference
from segue.imaging.warping import get_image_size, get_pixel_grid, warp_backward
from segue.media.frame import Frame, Size

_MIN_CAMERA_MOTION_PX = 0.25
_MIN_COLOR_CHANGE_LEVELS = 0.6


@dataclass(frozen=True)
class Registration:
    """The global transforms from a first image to a second. None is the identity."""

    camera_transform: Array | None = None
    """A 2x3 affine matrix for an image of size (1, 1); see `rescale_affine`."""
    color_transform: Array | None = None
    """[3, 2]: for Y, U and V, the gain and the offset in 8-bit levels."""


def estimate_registration(first: Array, second: Array) -> Registration:
    """Register two downscaled uint8 YUV images [H, W, 3] of one scene."""
    size, color = get_image_size(first), _estimate_color_transform(first, second)
    corrected = apply_color_transform(second, invert_color_transform(color))
    camera = _estimate_camera_transform(first, corrected)
    if camera is None:
        return Registration(None, color)
    aligned = warp_backward(second, compute_affine_flow(camera, size))
    color = _estimate_color_transform(first, aligned)
    return Registration(rescale_affine(camera, size, (1, 1)), color)


def _estimate_camera_transform(first: Array, second: Array) -> Array | None:
    """Return a 2x3 similarity transform in pixels, or None if there is no global motion."""
    orb = cv2.ORB.create(800, nlevels=4, edgeThreshold=16, fastThreshold=6)
    lumas = [np.ascontiguousarray(image[..., 0]) for image in (first, second)]
    if min(lumas[0].shape) < 48:
        return None
    keypoints, descriptors = zip(*(orb.detectAndCompute(y, None) for y in lumas), strict=True)
    if min(map(len, keypoints)) < 12:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(*descriptors)
    starts = np.array([keypoints[0][match.queryIdx].pt for match in matches], np.float32)
    ends = np.array([keypoints[1][match.trainIdx].pt for match in matches], np.float32)
    if len(matches) < 12:
        return None
    # Corners cluster on the performer. With one match per grid cell, the background dominates.
    _, indices = np.unique(starts // (max(first.shape) / 32), axis=0, return_index=True)
    starts, ends = starts[indices], ends[indices]
    if len(starts) < 8:
        return None
    flags = cv2.OPTFLOW_USE_INITIAL_FLOW
    tracked, _, _ = cv2.calcOpticalFlowPyrLK(
        lumas[0], lumas[1], starts, ends.copy(), winSize=(15, 15), maxLevel=0, flags=flags
    )
    camera, inliers = cv2.estimateAffinePartial2D(starts, tracked, ransacReprojThreshold=0.7)
    if camera is None or not 0.6 < np.hypot(*camera[0, :2]) < 1.6:
        return None
    # Camera motion spans the image, unlike the motion of a performer or an inset.
    is_global = np.ptp(starts[inliers.ravel() > 0], axis=0).max() > 0.45 * max(first.shape)
    return camera if is_global and _is_better_than_identity(first, second, camera) else None


def _is_better_than_identity(first: Array, second: Array, camera: Array) -> bool:
    flow = compute_affine_flow(camera, get_image_size(first))
    residual = blur_image(compute_difference(first, warp_backward(second, flow)), 2)
    gain = blur_image(compute_difference(first, second), 2) - residual
    # A shift also aligns a swaying performer, but then raises the background's residual.
    improved, degraded = np.mean(gain > 1.5), np.mean(gain < -1.5)
    return bool(np.abs(flow).max() > _MIN_CAMERA_MOTION_PX and improved > max(0.03, 2.5 * degraded))


def _estimate_color_transform(first: Array, second: Array) -> Array | None:
    """Fit `second` as a per-channel linear function of `first`, rejecting outliers."""
    size = max(1, first.shape[1] // 6), max(1, first.shape[0] // 6)
    source, target = (
        cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA).reshape(-1, 3)
        for image in (first, second)
    )
    gain, offset = np.ones(3), np.median(target - source, axis=0)
    for _ in range(5):
        residual = np.abs(source * gain + offset - target).sum(axis=1)
        is_inlier = residual <= 2 * np.median(residual) + 0.5
        xs, ys = source[is_inlier], target[is_inlier]
        # The added variance regularizes the gain toward 1 in a uniform image.
        covariance = np.mean((xs - xs.mean(axis=0)) * (ys - ys.mean(axis=0)), axis=0)
        gain = np.clip((covariance + 3) / (xs.var(axis=0) + 3), 0.5, 2)
        offset = ys.mean(axis=0) - gain * xs.mean(axis=0)
    change = np.abs(source * gain + offset - source).sum(axis=1).mean()
    return np.column_stack([gain, offset]) if change > _MIN_COLOR_CHANGE_LEVELS else None


def invert_color_transform(color: Array | None) -> Array | None:
    """Return the inverse of a `Registration.color_transform`."""
    if color is None:
        return None
    return np.column_stack([1 / color[:, 0], -color[:, 1] / color[:, 0]])


def apply_color_transform(yuv: Array, color: Array | None) -> Array:
    """Apply a `Registration.color_transform` to a uint8 YUV image [H, W, 3]."""
    if color is None:
        return yuv
    return cv2.transform(yuv, np.column_stack([np.diag(color[:, 0]), color[:, 1]]))


def apply_partial_color_transform(frame: Frame, color: Array | None, weight: float) -> Frame:
    """Apply the fraction `weight` (0-1) of a `Registration.color_transform` to `frame`."""
    if color is None:
        return frame
    depth_scale = frame.format.depth_scale
    planes = tuple(
        cv2.addWeighted(plane, 1 + weight * (gain - 1), plane, 0, weight * offset * depth_scale)
        for plane, (gain, offset) in zip(frame.planes, color.tolist(), strict=True)
    )
    return Frame(planes, frame.format, frame.time)


def rescale_affine(affine: Array, size: Size, new_size: Size) -> Array:
    """Convert a 2x3 `affine` for images of `size` to `new_size`. Pixel centers are integers."""
    x, y = np.divide(new_size, size)
    scaling = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return (scaling @ np.vstack([affine, [0, 0, 1]]) @ np.linalg.inv(scaling))[:2]


def compute_affine_flow(affine: Array, size: Size) -> Array:
    """Return the flow [H, W, 2] of a 2x3 `affine` over an image of `size`."""
    return cv2.transform(get_pixel_grid(size), affine - np.eye(2, 3))
