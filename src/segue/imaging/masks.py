"""Masks, float32 [H, W] in 0-1, of where two uint8 YUV images [H, W, 3] or two flows agree."""

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.filters import apply_ramp, blur_image, compute_difference
from segue.imaging.flow import compose_flows, compute_magnitude


def compute_static_mask(first: Array, second: Array) -> Array:
    """Return a mask of the sharp detail that two images share: captions, logos, background."""
    a, b = (cv2.Laplacian(np.ascontiguousarray(x[..., 0]), cv2.CV_32F) for x in (first, second))
    correlation, residual = cv2.blur(a * b, (7, 7)), cv2.blur((a - b) ** 2, (7, 7))
    return apply_ramp(correlation / (residual + 12), 3, 6)


def compute_flow_consistency(forward: Array, backward: Array) -> Array:
    """Return a mask that is 1 where `forward` passes the forward-backward consistency check."""
    error = compute_magnitude(compose_flows(forward, backward)) - 0.15 * compute_magnitude(forward)
    return 1 - apply_ramp(blur_image(error, 2), 1.5, 4.5)


def compute_mismatch_mask(first: Array, second: Array, levels: tuple[float, float]) -> Array:
    """Return a dilated mask: 0 where the images differ by `levels[0]`, 1 from `levels[1]`."""
    mismatch = apply_ramp(blur_image(compute_difference(first, second), 1.5), *levels)
    return cv2.blur(cv2.dilate(mismatch, np.ones((11, 11))), (7, 7))
