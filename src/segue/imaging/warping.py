"""Pixel coordinates and resampling. Sizes are (width, height); pixel centers are integers."""

from functools import lru_cache

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.media.frame import Size


def get_image_size(image: Array) -> Size:
    """Return the (width, height) of an array [H, W, ...]."""
    return image.shape[1], image.shape[0]


@lru_cache(maxsize=12)
def get_pixel_grid(size: Size) -> Array:
    """Return each pixel's x and y as float32 [H, W, 2]. The array is cached: do not modify it."""
    xs, ys = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size))
    return cv2.merge([xs, ys])


def warp_backward(image: Array, flow: Array) -> Array:
    """Sample `image` (any dtype and channel count) bilinearly at each pixel plus its `flow`."""
    return remap_image(image, flow + get_pixel_grid(get_image_size(flow)))


def remap_image(image: Array, positions: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """Sample `image` at `positions` (float32 [H, W, 2], pixels), replicating its border."""
    return cv2.remap(image, positions, None, interpolation, borderMode=cv2.BORDER_REPLICATE)


def sample_nearest(image: Array, points: Array) -> Array:
    """Return the values of `image` at the pixels nearest to `points` ([..., 2], x and y)."""
    pixels = np.clip(np.rint(points), 0, np.subtract(get_image_size(image), 1)).astype(int)
    return image[pixels[..., 1], pixels[..., 0]]
