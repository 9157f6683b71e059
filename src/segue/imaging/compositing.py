"""Warping and blending two frames at their full size and bit depth, in YUV."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.filters import apply_ramp
from segue.imaging.flow import compute_magnitude, scale_flow
from segue.imaging.warping import get_image_size, get_pixel_grid, remap_image
from segue.media.frame import Frame, Size

_MIN_DISPLACEMENT_PX = 0.1
_MIN_VISIBILITY = 0.01
_BAND_COUNT = 6


@dataclass(frozen=True)
class Layer:
    """One layer of a synthesized frame. Its arrays share one size, usually below the frame's."""

    first_flow: Array
    second_flow: Array
    """Backward flows [H, W, 2] into the first and second frame, in the layer's pixels."""
    second_weight: Array
    """[H, W], 0-1: the blend weight of the second frame."""
    opacity: Array | None = None
    """[H, W], 0-1: alpha over the preceding layers. None for the first layer only."""


def composite_layers(first: Frame, second: Frame, layers: Sequence[Layer]) -> Frame:
    """Composite `layers`, back to front, from two frames of one format, into that format."""
    planes = []
    # Chroma has little detail, so linear interpolation suffices.
    for indices, interpolation in (((0,), cv2.INTER_CUBIC), ((1, 2), cv2.INTER_LINEAR)):
        sources = [[frame.planes[index] for index in indices] for frame in (first, second)]
        result = _render_layer(sources, layers[0], interpolation)
        for layer in layers[1:]:
            assert layer.opacity is not None
            opacity = cv2.resize(layer.opacity, get_image_size(result[0]))
            pairs = zip(result, _render_layer(sources, layer, interpolation), strict=True)
            result = [blend_planes(*pair, opacity) for pair in pairs]
        planes += result
    if first.format.bit_depth > 8:
        planes = [np.minimum(plane, (1 << first.format.bit_depth) - 1) for plane in planes]
    return Frame(tuple(planes), first.format)


def blend_planes(first: Array, second: Array, weight: Array) -> Array:
    """Blend two integer planes [H, W]. `weight` (float32 [H, W], 0-1) is that of `second`."""
    if first.dtype == np.uint8:
        return cv2.blendLinear(first, second, 1 - weight, weight)
    return (first + (second.astype(np.float32) - first) * weight + 0.5).astype(first.dtype)


def _render_layer(sources: list[list[Array]], layer: Layer, interpolation: int) -> list[Array]:
    opacity, weight = 1 if layer.opacity is None else layer.opacity, layer.second_weight
    first = _warp_planes(sources[0], layer.first_flow, (1 - weight) * opacity, interpolation)
    second = _warp_planes(sources[1], layer.second_flow, weight * opacity, interpolation)
    weight = cv2.resize(weight, get_image_size(first[0]))
    return [blend_planes(*pair, weight) for pair in zip(first, second, strict=True)]


def _warp_planes(
    planes: list[Array], flow: Array, visibility: Array, interpolation: int
) -> list[Array]:
    """Warp `planes` backward, resampling only the boxes that both move and are visible."""
    size = get_image_size(planes[0])
    flow = cv2.transform(flow, np.diag(np.divide(size, get_image_size(flow))))
    # Imperceptible displacements fade to zero, so that a static background is copied exactly.
    motion = apply_ramp(compute_magnitude(flow), _MIN_DISPLACEMENT_PX, 2 * _MIN_DISPLACEMENT_PX)
    mask = ((motion > 0) & (visibility > _MIN_VISIBILITY)).astype(np.uint8)
    if not mask.any():
        return planes
    full_flow = cv2.resize(scale_flow(flow, motion), size)
    results = [plane.copy() for plane in planes]
    for left, top, right, bottom in _find_band_boxes(cv2.dilate(mask, np.ones((3, 3))), size):
        box = np.s_[top:bottom, left:right]
        positions = cv2.add(full_flow[box], get_pixel_grid(size)[box])
        for plane, result in zip(planes, results, strict=True):
            result[box] = remap_image(plane, positions, interpolation)
    return results


def _find_band_boxes(mask: Array, size: Size) -> list[list[int]]:
    """Return the bounding box of `mask` within each horizontal band, scaled to `size`."""
    scale = np.tile(np.divide(size, get_image_size(mask)), 2)
    boxes = []
    for top, bottom in pairwise(np.unique(np.linspace(0, len(mask), _BAND_COUNT + 1).astype(int))):
        x, y, width, height = cv2.boundingRect(mask[top:bottom])
        box = np.rint(scale * [x, top + y, x + width, top + y + height])
        boxes.append(box.astype(int).tolist())
    return [box for box in boxes if box[2] > box[0] and box[3] > box[1]]
