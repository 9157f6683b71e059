"""Appearance descriptors of frames, and distances between them."""

from collections.abc import Sequence

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.filters import blur_image
from segue.imaging.regions import Box
from segue.media.frame import Frame

_PYRAMID_SIDES_PX = (64, 32, 16)
_GRID_SIZE = 16
_NOISE_LEVELS = 7


def find_motion_box(frames: Sequence[Frame]) -> Box:
    """Return the padded bounding box of the pixels whose luma varies most over `frames`."""
    size = frames[0].format.fit_size(128)
    lumas = np.array([frame.to_yuv(size)[..., 0] for frame in frames], np.float32)
    deviation = blur_image((lumas - lumas.mean(axis=(1, 2), keepdims=True)).std(axis=0), 1)
    x, y, width, height = cv2.boundingRect((deviation >= deviation.max() / 4).astype(np.uint8))
    corners = np.array([x - 6, y - 6, x + width + 6, y + height + 6]) / np.tile(size, 2)
    left, top, right, bottom = np.clip(corners, 0, 1).tolist()
    return left, top, right, bottom


def compute_descriptor(frame: Frame) -> Array:
    """Return float32 [patches, values]: a three-level Laplacian pyramid on a 16x16 patch grid.

    Each level is contrast-normalized, so the descriptor is insensitive to lighting.
    """
    yuv = cv2.pyrDown(frame.to_yuv((2 * _PYRAMID_SIDES_PX[0],) * 2).astype(np.float32))
    yuv = cv2.transform(yuv, np.diag([1.0, 2, 2]))
    levels = []
    for side_px in _PYRAMID_SIDES_PX:
        downsampled = cv2.pyrDown(yuv)
        detail = yuv - cv2.pyrUp(downsampled)
        energy = blur_image(cv2.transform(detail**2, np.ones((1, 3))), 1.5)
        detail = detail / (side_px * np.sqrt(energy + _NOISE_LEVELS**2)[..., None])
        tiles = detail.reshape(_GRID_SIZE, side_px // _GRID_SIZE, _GRID_SIZE, -1)
        levels.append(tiles.swapaxes(1, 2).reshape(_GRID_SIZE**2, -1))
        yuv = downsampled
    return np.hstack(levels)


def compare_descriptors(first: Array, second: Array) -> Array:
    """Return the squared distances [...] between descriptors [..., patches, values]."""
    return np.sum(np.square(first - second, dtype=np.float32), axis=(-2, -1))


def compute_novelty(descriptors: Array, references: Array) -> Array:
    """Return [N]: how unlike all `references` [M, patches, values] each of N `descriptors` is.

    Each patch is matched to its nearest reference patch at the same position. The score is the
    mean squared distance of the worst sixteenth of the patches, times the patch count.
    """
    queries, keys = descriptors.swapaxes(0, 1), references.swapaxes(0, 1)
    partial_distances = (keys**2).sum(axis=2)[:, None] - 2 * queries @ keys.swapaxes(1, 2)
    nearest = partial_distances.min(axis=2) + (queries**2).sum(axis=2)
    return np.sort(nearest, axis=0)[-len(nearest) // 16 :].mean(axis=0) * len(nearest)
