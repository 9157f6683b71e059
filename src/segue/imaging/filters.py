"""Per-pixel and neighborhood filters. An image is uint8 YUV [H, W, 3] unless stated otherwise."""

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.warping import get_image_size


def blur_image(image: Array, sigma_px: float) -> Array:
    """Apply a Gaussian blur to `image`, of any dtype and channel count."""
    return cv2.GaussianBlur(image, (0, 0), sigma_px)


def apply_ramp(values: Array, low: float, high: float) -> Array:
    """Map `values` linearly from `low`-`high` to 0-1, and clip."""
    return np.clip((values - low) * (1 / (high - low)), 0, 1)


def compute_difference(first: Array, second: Array) -> Array:
    """Return |dY| + 2|dU| + 2|dV| of two images as float32 [H, W], saturated at 255 levels."""
    return cv2.transform(cv2.absdiff(first, second), np.array([[1.0, 2, 2]])).astype(np.float32)


def inpaint_field(values: Array, valid: Array) -> Array:
    """Fill `values` (float32 [H, W, C]) by push-pull interpolation where mask `valid` is low."""
    if min(valid.shape) < 4 or valid.min() > 0.99:
        mean = np.average(values, axis=(0, 1), weights=valid + 1e-6).astype(np.float32)
        return values if valid.min() > 0.99 else np.broadcast_to(mean, values.shape).copy()
    weight = cv2.merge([valid] * values.shape[2])
    coarse_weight = cv2.pyrDown(weight)
    coarse = cv2.pyrDown(values * weight) / (coarse_weight + 1e-6)
    coarse = inpaint_field(coarse, np.minimum(2 * coarse_weight[..., 0], 1))
    filled = cv2.pyrUp(coarse, dstsize=get_image_size(values))
    return filled + (values - filled) * weight
