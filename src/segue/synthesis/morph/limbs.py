"""Rigid warping of body parts whose displacement is too large for optical flow.

Each such part is matted out of both inputs and drawn at its interpolated pose, over a base layer
in which each input fills the region that the other's part occludes.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.filters import apply_ramp, blur_image, compute_difference, inpaint_field
from segue.imaging.warping import get_image_size, get_pixel_grid, sample_nearest
from segue.media.frame import Size
from segue.synthesis.body_parts import PartShape, compute_skinning_flow, project_onto_bone

ShapePair = tuple[PartShape, PartShape]

_SQUARE_KERNEL = np.ones((3, 3))
_DISK_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_DIFFERENCE_LEVELS = (7, 15)
_MAX_MATTE_RADII = (2.0, 2.4)
_DOWNSCALE_FACTOR = 4


def is_untracked(shape: PartShape, target: PartShape, flow: Array) -> bool:
    """Return whether `flow` misses `target` by more than a radius at the last bone of `shape`."""
    points = np.linspace(shape.points[-2], shape.points[-1], 5, dtype=np.float32)
    if not np.all((points >= 0) & (points < get_image_size(flow)), axis=1).any():
        return False
    errors = sample_nearest(flow, points) - compute_skinning_flow(shape, target, points)
    return bool(np.median(np.linalg.norm(errors, axis=1)) > shape.radii[-1])


def compute_clearance_mask(pairs: Sequence[ShapePair], size: Size) -> Array:
    """Return a mask [H, W] that is 0 near any shape in `pairs`, where flow is unreliable."""
    distances = [_compute_distance_map(shape, size) for pair in pairs for shape in pair]
    return apply_ramp(np.min(distances, axis=0), 1.5, 2.1)


def compute_part_flow(shape: PartShape, source: PartShape, size: Size) -> Array:
    """Return the backward flow [H, W, 2] that draws a part posed as `source` posed as `shape`."""
    return cv2.resize(compute_skinning_flow(shape, source, _build_coarse_grid(size)), size)


def extract_part_mattes(
    images: Sequence[Array], pairs: Sequence[ShapePair]
) -> list[list[tuple[Array, PartShape]]]:
    """Return each part's matte [H, W] and shape, with any held stick, in two aligned `images`.

    Where the images differ near a part, one shows the part and the other the background. A pixel
    is assigned to the image whose pose is nearer and that differs more from the background.
    """
    size = get_image_size(images[0])
    distances = [np.array([_compute_distance_map(p[side], size) for p in pairs]) for side in (0, 1)]
    nearest = [part_distances.min(axis=0) for part_distances in distances]
    changed = apply_ramp(blur_image(compute_difference(*images), 0.8), *_DIFFERENCE_LEVELS)
    valid = (1 - cv2.dilate(changed, _DISK_KERNEL)) * apply_ramp(np.minimum(*nearest), 0.9, 1.3)
    background = inpaint_field(images[0].astype(np.float32), valid).astype(np.uint8)
    first, second = (compute_difference(image, background) for image in images)
    proximity = apply_ramp(nearest[1], 0.6, 1.8) - apply_ramp(nearest[0], 0.6, 1.8)
    first_score = blur_image((first - second) / (first + second + 10) + proximity, 1.0)
    sides = []
    for side, distance in enumerate(nearest):
        foreground = changed * apply_ramp(-first_score if side else first_score, -0.1, 0.1)
        core = 1 - apply_ramp(distance, 0.35, 0.6)
        matte = np.maximum(foreground * (1 - apply_ramp(distance, *_MAX_MATTE_RADII)), core)
        matte = cv2.morphologyEx(matte, cv2.MORPH_CLOSE, _DISK_KERNEL)
        matte = _remove_detached_components(matte, core > 0.5)
        # Adjacent parts overlap slightly, so that no gap opens between them.
        mattes = (matte * (1 - apply_ramp(part - distance, 0.2, 0.5)) for part in distances[side])
        sides.append([(m, pair[side], foreground) for m, pair in zip(mattes, pairs, strict=True)])
    parts = [_attach_sticks(*part) for part in zip(*sides, strict=True)]
    return [list(side) for side in zip(*parts, strict=True)]


def _attach_sticks(*sides: tuple[Array, PartShape, Array]) -> list[tuple[Array, PartShape]]:
    """Add to a hand's mattes the bow or stick that it holds in both images, as its bone."""
    hands = [(matte, shape) for matte, shape, _ in sides]
    if len(sides[0][1].radii) > 1:
        return hands
    sticks = [stick for _, shape, mask in sides if (stick := _detect_stick(mask, shape))]
    if len(sticks) < 2 or sticks[0][1] @ sticks[1][1] < 0.3:
        return hands
    extended = []
    for (matte, shape), (stick_matte, direction) in zip(hands, sticks, strict=True):
        grip = shape.points.mean(axis=0)
        points = np.array([grip, grip + 3 * shape.radii[0] * direction], np.float32)
        extended.append((np.maximum(matte, stick_matte), PartShape(points, shape.radii)))
    return extended


def _detect_stick(foreground: Array, hand: PartShape) -> tuple[Array, Array] | None:
    """Return the matte and unit direction of a thin, straight object that extends from `hand`."""
    radius, grip = float(hand.radii[0]), hand.points.mean(axis=0)
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (max(9, int(radius)) | 1,) * 2)
    ridges = cv2.dilate(cv2.morphologyEx(foreground, cv2.MORPH_TOPHAT, kernel), _SQUARE_KERNEL)
    angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    lengths = np.arange(1.0, 14, 0.15) * radius
    offsets = np.linspace(-0.8, 0.8, 7)[:, None, None] * radius
    starts = grip + offsets * directions[:, ::-1] * [1, -1]
    rays = starts[:, :, None] + lengths[:, None] * directions[:, None]
    # A ray's score rises along a ridge and falls elsewhere.
    scores = np.cumsum(sample_nearest(ridges, rays) - 0.55, axis=2)
    offset, angle, end = np.unravel_index(scores.argmax(), scores.shape)
    if scores[offset, angle, end] < 4:
        return None
    tip = np.rint(rays[offset, angle, end] + 0.5 * radius * directions[angle]).astype(int)
    band = np.zeros_like(foreground)
    cv2.line(band, np.rint(starts[offset, angle]).astype(int), tip, (1,), max(7, int(0.7 * radius)))
    cv2.circle(band, tip, int(radius), (1,), -1)
    return cv2.dilate(foreground, _SQUARE_KERNEL) * band, directions[angle]


def _remove_detached_components(matte: Array, core: Array) -> Array:
    """Keep only the connected components of `matte` that overlap the boolean mask `core`."""
    count, labels = cv2.connectedComponents((matte > 0.5).astype(np.uint8))
    is_connected = np.bincount(labels[core].astype(int), minlength=count) > 0
    is_connected[0] = False
    return matte * cv2.dilate(is_connected[labels.astype(int)].astype(np.uint8), _SQUARE_KERNEL)


def _compute_distance_map(shape: PartShape, size: Size) -> Array:
    """Return each pixel's distance from the nearest bone of `shape`, in that bone's radii."""
    positions = _build_coarse_grid(size)
    distances = [project_onto_bone(shape, bone, positions)[1] for bone in range(len(shape.radii))]
    return cv2.resize(np.min(distances, axis=0), size)


def _build_coarse_grid(size: Size) -> Array:
    width, height = (max(2, side // _DOWNSCALE_FACTOR) for side in size)
    return cv2.resize(get_pixel_grid(size), (width, height))
