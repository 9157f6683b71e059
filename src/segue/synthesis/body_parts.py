"""A body model of rigid parts, each a chain of capsule-shaped bones.

A pose is [joints, 3]: x and y in pixels, and confidence.
"""

from dataclasses import dataclass

import numpy as np

from segue.body.skeleton import get_body_indices
from segue.core.arrays import Array

MIN_KEYPOINT_CONFIDENCE = 0.3

PART_NAMES = ("trunk", "head", "left_arm", "right_arm", "left_hand", "right_hand")
"""In drawing order, back to front."""


@dataclass(frozen=True)
class PartShape:
    """One body part in one image."""

    points: Array
    """[N, 2], pixels: the bones' endpoints, from the root to the tip."""
    radii: Array
    """[N - 1], pixels: each bone's radius."""


def interpolate_poses(first: Array, second: Array, weight: float) -> Array:
    """Interpolate poses [..., 3] at `weight` (0-1). A joint absent from one takes the other's."""
    weights = (1 - weight) * (first[..., 2:] > 0) + 1e-6, weight * (second[..., 2:] > 0) + 1e-6
    return (weights[0] * first + weights[1] * second) / (weights[0] + weights[1])


def estimate_body_size(pose: Array) -> float:
    """Estimate the frontal shoulder width in pixels (at least 1), for any body orientation."""
    shoulders, elbows, hips, ears = (
        pose[get_body_indices(name)] for name in ("shoulder", "elbow", "hip", "ear")
    )

    def measure_max_length(starts: Array, ends: Array) -> float:
        is_valid = np.minimum(starts[..., 2], ends[..., 2]) > MIN_KEYPOINT_CONFIDENCE
        return float(np.max(np.linalg.norm(starts[..., :2] - ends[..., :2], axis=-1) * is_valid))

    return max(
        measure_max_length(shoulders[0], shoulders[1]),
        1.1 * measure_max_length(shoulders, elbows),
        0.65 * measure_max_length(shoulders, hips),
        2 * measure_max_length(ears[0], ears[1]),
        1.0,
    )


def build_part_shape(part: str, pose: Array, size_px: float) -> PartShape | None:
    """Return one of `PART_NAMES` for a body of `size_px`, or None if it was not detected."""

    def average_joints(*names: str) -> Array:
        return pose[get_body_indices(*names)].mean(axis=0)

    side, _, kind = part.rpartition("_")
    if kind == "arm":
        joints = [average_joints(f"{side}_{name}") for name in ("shoulder", "elbow", "wrist")]
        radii, anchor = [0.19, 0.15], joints[2]
    elif kind == "hand":
        anchor = average_joints(f"{side}_wrist")
        axis = average_joints(f"{side}_index", f"{side}_pinky") - anchor
        joints, radii = [anchor + 0.4 * axis, anchor + 1.3 * axis], [0.2]
    elif kind == "head":
        anchor = average_joints("ear", "eye")
        axis = anchor - average_joints("shoulder")
        axis *= size_px / max(float(np.hypot(*axis[:2])), 1)
        joints, radii = [anchor - 0.15 * axis, anchor + 0.1 * axis], [0.36]
    else:
        anchor, hip = average_joints("shoulder"), average_joints("hip")
        joints, radii = [hip, 0.2 * hip + 0.8 * anchor], [0.55]
    if anchor[2] < MIN_KEYPOINT_CONFIDENCE:
        return None
    return PartShape(np.array(joints, np.float32)[:, :2], np.array(radii, np.float32) * size_px)


def project_onto_bone(shape: PartShape, bone: int, points: Array) -> tuple[Array, Array]:
    """Return the position along `bone` (0-1) and the distance in radii of `points` [..., 2]."""
    start, axis = shape.points[bone], shape.points[bone + 1] - shape.points[bone]
    xs, ys = points[..., 0] - start[0], points[..., 1] - start[1]
    fraction = np.clip((xs * axis[0] + ys * axis[1]) / max(float(axis @ axis), 1e-3), 0, 1)
    distance = np.hypot(xs - fraction * axis[0], ys - fraction * axis[1])
    return fraction, distance / float(shape.radii[bone])


def compute_skinning_flow(shape: PartShape, target: PartShape, points: Array) -> Array:
    """Return the displacement of `points` [..., 2] from `shape` to `target`, by blend skinning."""
    total, weights = np.zeros_like(points), np.zeros(points.shape[:-1], np.float32)
    for bone in range(len(shape.radii)):
        fraction, distance = project_onto_bone(shape, bone, points)
        (start, end), (new_start, new_end) = (s.points[bone : bone + 2] for s in (shape, target))
        axis, new_axis = complex(*(end - start)), complex(*(new_end - new_start))
        # A foreshortened bone has no reliable direction.
        reliability = min(1.0, min(abs(axis), abs(new_axis)) / (1.5 * shape.radii[bone]))
        angle = reliability * np.angle(new_axis * axis.conjugate())
        cos, sin = np.cos(angle), np.sin(angle)
        rotation = np.array([[cos, sin], [-sin, cos]], np.float32)
        off_axis = points - start - fraction[..., None] * (end - start)
        moved = new_start + fraction[..., None] * (new_end - new_start) + off_axis @ rotation
        weight = 1 / (0.05 + distance**2) ** 3
        total += (moved - points) * weight[..., None]
        weights += weight
    return total / weights[..., None]


def interpolate_shapes(first: PartShape, second: PartShape, weight: float) -> PartShape:
    """Interpolate a part at `weight` (0-1). A single bone rotates instead of shrinking."""
    points = first.points + weight * (second.points - first.points)
    if len(points) == 2:
        lengths = [np.linalg.norm(p[1] - p[0]) for p in (first.points, second.points, points)]
        scale = (lengths[0] + weight * (lengths[1] - lengths[0])) / max(lengths[2], 1e-3)
        points[1] = points[0] + (points[1] - points[0]) * min(scale, 2)
    return PartShape(points, first.radii)
