"""The layers of a morph between two inputs that may be far apart in time.

Optical flow warps what it can track, and poses warp the rigid parts. Where the warped inputs still
differ, `mismatch_weight` selects one of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.compositing import Layer
from segue.imaging.filters import apply_ramp, blur_image, inpaint_field
from segue.imaging.flow import compose_flows, estimate_flow, prioritize_flow, scale_flow, splat_flow
from segue.imaging.masks import compute_flow_consistency, compute_mismatch_mask, compute_static_mask
from segue.imaging.warping import get_image_size, get_pixel_grid, sample_nearest, warp_backward
from segue.media.frame import Frame
from segue.synthesis import body_parts
from segue.synthesis.morph import limbs
from segue.synthesis.morph.inputs import MorphInput, build_morph_inputs
from segue.synthesis.morph.spec import MorphSpec
from segue.timeline.frames import FrameId

_MISMATCH_LEVELS = (6, 16)


def build_morph_layers(first: MorphInput, second: MorphInput, spec: MorphSpec) -> list[Layer]:
    """Return the layers of `spec` at working size: the base, then one for each rigid part."""
    weight = spec.weight
    forward, forward_priority = prioritize_flow(first.image, second.image)
    backward, backward_priority = prioritize_flow(second.image, first.image)
    pairs = [pair for part in spec.rigid_parts if (pair := _build_shapes(first, second, *part))]
    valid = limbs.compute_clearance_mask(pairs, get_image_size(forward)) if pairs else 1
    static = compute_static_mask(first.image, second.image)
    forward, backward = (
        scale_flow(inpaint_field(flow, valid * compute_flow_consistency(flow, inverse)), 1 - static)
        for flow, inverse in ((forward, backward), (backward, forward))
    )
    motions = forward * weight, backward * (1 - weight)
    movable = 1 - blur_image(cv2.dilate(static, np.ones((3, 3))), 1)
    flows = [
        scale_flow(splat_flow(motion, priority)[0], movable)
        for motion, priority in zip(motions, (forward_priority, backward_priority), strict=True)
    ]
    warped = warp_backward(first.image, flows[0]), warp_backward(second.image, flows[1])
    mismatch = compute_mismatch_mask(*warped, _MISMATCH_LEVELS)
    frame_flows = first.compose_flow_to_frame(flows[0]), second.compose_flow_to_frame(flows[1])
    base = Layer(*frame_flows, weight + mismatch * (spec.mismatch_weight - weight))
    layers = [base]
    if pairs:
        pairs = [
            (
                replace(a, points=a.points + sample_nearest(motions[0], a.points)),
                replace(b, points=b.points + sample_nearest(motions[1], b.points)),
            )
            for a, b in pairs
        ]
        layers = _build_part_layers(base, warped, pairs, spec)
    if spec.registration.camera_transform is not None:
        layers[0] = _mask_inputs(layers[0], *map(_compute_out_of_bounds_mask, frame_flows))
    return layers


def find_untracked_parts(
    spec: MorphSpec, frames: Mapping[FrameId, Frame]
) -> tuple[tuple[int, str], ...]:
    """Return the `rigid_parts` for `spec`: those where optical flow contradicts `spec.poses`."""
    first, second = build_morph_inputs(spec, frames)
    forward = estimate_flow(first.image, second.image)
    backward = estimate_flow(second.image, first.image)
    rigid_parts = []
    for person_index in range(len(first.pose)):
        untracked = {
            part
            for part in body_parts.PART_NAMES
            if (pair := _build_shapes(first, second, person_index, part))
            and limbs.is_untracked(*pair, forward)
            and limbs.is_untracked(*pair[::-1], backward)
        }
        for part in body_parts.PART_NAMES:
            # An arm follows its hand, and every part follows the trunk.
            if part.replace("arm", "hand") in untracked or "trunk" in untracked:
                rigid_parts.append((person_index, part))
    return tuple(rigid_parts)


def _build_shapes(
    first: MorphInput, second: MorphInput, person_index: int, part: str
) -> limbs.ShapePair | None:
    poses = first.pose[person_index], second.pose[person_index]
    size_px = sum(map(body_parts.estimate_body_size, poses)) / 2
    start, end = (body_parts.build_part_shape(part, pose, size_px) for pose in poses)
    return (start, end) if start and end else None


def _build_part_layers(
    base: Layer, warped: Sequence[Array], pairs: Sequence[limbs.ShapePair], spec: MorphSpec
) -> list[Layer]:
    """Return `base` with the parts removed, followed by one layer for each part."""
    size = get_image_size(base.second_weight)
    parts = limbs.extract_part_mattes(warped, pairs)
    unions = (np.max([matte for matte, _ in input_parts], axis=0) for input_parts in parts)
    holes = (blur_image(cv2.dilate(union, np.ones((5, 5))), 1.2) for union in unions)
    layers = [_mask_inputs(base, *holes)]
    # A rigid part crossfades faster than the base, because a blend of two looks translucent.
    crossfade = float(np.clip(2 * spec.mismatch_weight - 0.5, 0, 1))
    for (first_matte, first), (second_matte, second) in zip(*parts, strict=True):
        shape = body_parts.interpolate_shapes(first, second, spec.weight)
        to_first, to_second = (limbs.compute_part_flow(shape, s, size) for s in (first, second))
        first_alpha = warp_backward(blur_image(first_matte, 0.6), to_first) * (1 - crossfade)
        second_alpha = warp_backward(blur_image(second_matte, 0.6), to_second) * crossfade
        opacity = first_alpha + second_alpha
        flows = compose_flows(to_first, base.first_flow), compose_flows(to_second, base.second_flow)
        layers.append(Layer(*flows, second_alpha / (opacity + 1e-6), opacity))
    return layers


def _mask_inputs(layer: Layer, first_hole: Array, second_hole: Array) -> Layer:
    """Move the blend weight of `layer` to one input wherever only the other has a hole."""
    to_second, to_first = first_hole * (1 - second_hole), second_hole * (1 - first_hole)
    weight = layer.second_weight
    return replace(layer, second_weight=weight + (1 - weight) * to_second - weight * to_first)


def _compute_out_of_bounds_mask(flow: Array) -> Array:
    size = get_image_size(flow)
    positions = get_pixel_grid(size) + flow
    margin = np.minimum(positions, np.subtract(size, 1, dtype=np.float32) - positions)
    return 1 - apply_ramp(margin.min(axis=2), -0.5, 3)
