"""Detection of changes that a morph must not hide: of scene, of person or of slide."""

from collections.abc import Sequence

import cv2
import numpy as np

from segue.bridging.frame_pool import FrameMap
from segue.bridging.poses import compute_bounds, is_visible
from segue.core.arrays import Array
from segue.imaging import registration
from segue.imaging.filters import blur_image, compute_difference
from segue.imaging.flow import estimate_flow
from segue.imaging.warping import get_image_size, warp_backward
from segue.media.frame import Frame
from segue.synthesis.body_parts import build_part_shape, estimate_body_size
from segue.timeline.frames import FrameId

# Differences are in 8-bit levels, and fractions are of the frame's area.
_MAX_RESIDUAL_LEVELS, _MAX_UNMATCHED_FRACTION = 24, 0.3
_MAX_CLOTHING_LEVELS = 45
_STATIC_LEVELS, _CHANGED_LEVELS = 12, 30
# On a slide one bullet point matters; in a camera's view, only a large change does.
_MAX_SLIDE_CHANGE_FRACTION, _MAX_BACKGROUND_CHANGE_FRACTION = 0.003, 0.12
_MAX_INSET_FRACTION = 0.15
_MAX_POOL_CHANGE_FRACTION = 0.0003
_MOTION_MARGIN_RATIO = 0.5


def detect_scene_change(
    outgoing: Sequence[Frame], incoming: Sequence[Frame], poses: tuple[Array, Array]
) -> str | None:
    """Return a description of the change between `outgoing[-1]` and `incoming[0]`, or None.

    `poses` are [people, joints, 3], in pixels, in those two frames.
    """
    first, second = outgoing[-1].to_yuv(), incoming[0].to_yuv()
    size, transforms = get_image_size(first), registration.estimate_registration(first, second)
    camera, color = transforms.camera_transform, transforms.color_transform
    people_mask = _compute_people_mask(poses, first.shape[:2])
    background = ~people_mask & _compute_static_mask(outgoing) & _compute_static_mask(incoming)
    second = registration.apply_color_transform(second, registration.invert_color_transform(color))
    # Global motion may be a scrolling page. It is camera motion only if a large person is in view.
    has_camera_motion = camera is not None and people_mask.mean() > _MAX_INSET_FRACTION
    if _is_mostly_flat(first) and _is_single_inset(~background) and not has_camera_motion:
        changed_fraction = _measure_changed_area(compute_difference(first, second), background)
        if changed_fraction > _MAX_SLIDE_CHANGE_FRACTION:
            return "a slide, or other static content, changes at the cut"
    if _has_different_people(first, second, poses):
        return "another person, or other clothing, is in view after the cut"
    if camera is not None:
        camera_px = registration.rescale_affine(camera, (1, 1), size)
        second = warp_backward(second, registration.compute_affine_flow(camera_px, size))
    images = second, warp_backward(second, estimate_flow(first, second))
    residual = np.minimum(*(blur_image(compute_difference(first, image), 2) for image in images))
    # People always move, so they get a low weight.
    weights = 1 - 0.75 * people_mask
    if np.average(residual > _MAX_RESIDUAL_LEVELS, weights=weights) > _MAX_UNMATCHED_FRACTION:
        return "the video after the cut shows another scene"
    if _measure_changed_area(residual, background) > _MAX_BACKGROUND_CHANGE_FRACTION:
        return "a large part of the scene changes at the cut"
    return None


def drop_changed_frames(
    frames: FrameMap, outgoing: Sequence[FrameId], incoming: Sequence[FrameId] = ()
) -> FrameMap:
    """Return `frames` without those whose static background matches neither side's.

    This keeps a slide that is shown shortly before or after an edit point out of its bridge.
    `outgoing` ends at the edit point, and `incoming` starts there. If only one side exists, pass it
    as `outgoing`.
    """
    sides = outgoing, incoming or outgoing[::-1]
    masks = (_compute_static_mask([frames[id] for id in side]) for side in sides)
    motion_mask = ~np.logical_and(*masks)
    # In other frames, moving content may extend well beyond its area here.
    margin_px = int(_MOTION_MARGIN_RATIO * np.sqrt(motion_mask.sum()))
    background = cv2.blur(motion_mask.astype(np.float32), (2 * margin_px + 1,) * 2) < 1e-4
    edge_lumas = [frames[id].to_yuv()[..., 0] for id in (sides[0][-1], sides[1][0])]
    width, height = frames[outgoing[-1]].format.size
    max_pixel_count = _MAX_POOL_CHANGE_FRACTION * width * height

    def is_changed(frame: Frame) -> bool:
        luma = frame.to_yuv()[..., 0]
        changes = (cv2.absdiff(luma, edge_luma) > _CHANGED_LEVELS for edge_luma in edge_lumas)
        return all(np.sum(change & background) > max_pixel_count for change in changes)

    return {id: frame for id, frame in frames.items() if not is_changed(frame)}


def _measure_changed_area(difference: Array, mask: Array) -> float:
    """Return the fraction of the frame where `difference` is large within `mask`, despeckled."""
    changed = cv2.medianBlur(((difference > _CHANGED_LEVELS) & mask).astype(np.uint8), 3)
    return float(cv2.dilate(changed, np.ones((5, 5))).mean())


def _is_mostly_flat(yuv: Array) -> bool:
    """Return whether much of the luma is exactly constant, as in slides but not camera images."""
    gradient = cv2.morphologyEx(yuv[..., 0].copy(), cv2.MORPH_GRADIENT, np.ones((9, 9)))
    return bool(np.mean(gradient == 0) > 0.3)


def _is_single_inset(motion_mask: Array) -> bool:
    """Return whether the motion, apart from a mouse pointer, lies within one small box."""
    ys, xs = np.nonzero(motion_mask)
    if len(xs) < 0.02 * motion_mask.size:
        return True
    box_area = np.prod([np.ptp(np.percentile(axis, [5, 95])) for axis in (xs, ys)])
    return bool(box_area < 0.3 * motion_mask.size)


def _compute_static_mask(frames: Sequence[Frame]) -> Array:
    """Return bool [H, W]: where nothing moves. One abrupt change, as of a slide, is not motion."""
    lumas = np.array([frame.to_yuv()[..., 0] for frame in frames])
    deltas = np.array([np.zeros_like(lumas[0]), *map(cv2.absdiff, lumas[1:], lumas, strict=False)])
    is_drifting = np.ptp(lumas, axis=0) - deltas.max(axis=0) > _STATIC_LEVELS
    is_moving = is_drifting | (np.sum(deltas > _STATIC_LEVELS, axis=0) > 1)
    return cv2.dilate(is_moving.astype(np.uint8), np.ones((9, 9))) == 0


def _compute_people_mask(poses: tuple[Array, Array], shape: tuple[int, ...]) -> Array:
    """Return bool [H, W]: the padded bounding boxes of the people on both sides."""
    mask = np.zeros(shape, bool)
    for pose in np.concatenate(poses):
        if is_visible(pose).any():
            margin = np.array([0.45, 0.6]) * estimate_body_size(pose)
            left, top, right, bottom = np.maximum(compute_bounds(pose, margin), 0).astype(int)
            mask[top:bottom, left:right] = True
    return mask


def _has_different_people(first: Array, second: Array, poses: tuple[Array, Array]) -> bool:
    """Return whether the clothing color changes for every person who is in both images."""
    changes = []
    for first_pose, second_pose in zip(*poses, strict=True):
        before, after = _measure_clothing(first, first_pose), _measure_clothing(second, second_pose)
        if before is not None and after is not None:
            changes.append(np.abs(before - after).dot([1, 2, 2]).min())
    return bool(min(changes, default=0) > _MAX_CLOTHING_LEVELS)


def _measure_clothing(yuv: Array, pose: Array) -> Array | None:
    """Return [3, 3]: the quartiles of the trunk's Y, U and V, or None if it is out of view."""
    mask = np.zeros(yuv.shape[:2], np.uint8)
    if trunk := build_part_shape("trunk", pose, estimate_body_size(pose)):
        spine = [trunk.points.astype(np.int32)]
        cv2.polylines(mask, spine, False, (1,), max(1, int(trunk.radii[0])))
    return None if mask.sum() < 20 else np.percentile(yuv[mask > 0], [25, 50, 75], axis=0)
